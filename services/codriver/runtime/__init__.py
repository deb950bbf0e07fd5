"""What services run on: the bus, the store, wire formats and settings."""
