"""The simulator: an agenda-based caller behind a noisy channel."""
