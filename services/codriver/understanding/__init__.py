"""From a caller's words or speech to scored acts."""
