"""How services reach each other: the bus, and the encoding of its events."""
