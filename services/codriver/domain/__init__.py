"""What a bot can talk about: a team's table of items, and domain.yaml."""
