"""The store and the log in one SQLite file, for `codriver serve`."""
