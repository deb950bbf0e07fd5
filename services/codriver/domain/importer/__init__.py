"""Turns a team's database, and its ontology if there is one, into a domain folder."""
