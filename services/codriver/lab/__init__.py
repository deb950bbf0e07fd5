"""Experiments by direct calls, their measures and their reports."""
