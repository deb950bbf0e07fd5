"""The gateway: the door for front ends, with understanding and wording."""
