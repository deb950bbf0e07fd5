"""The bus on the SQLite log, for `codriver serve`."""
