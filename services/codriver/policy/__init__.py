"""The policy: a belief state in, the student's proposal out."""
