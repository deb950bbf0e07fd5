"""The vocabulary that every service shares: acts, domain, belief, actions, features."""
