"""The bus on Kafka, for `codriver service`."""
