"""The tracker: n-best user acts in, a belief state out."""
