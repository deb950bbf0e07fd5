"""The bus and the store in one SQLite file, for `codriver serve`."""
