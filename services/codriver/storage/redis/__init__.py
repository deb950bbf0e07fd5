"""The store in Redis, for `codriver service`."""
