"""A task dialogue system that learns from live callers while a teacher steps in."""
