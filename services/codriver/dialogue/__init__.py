"""The vocabulary that every service shares: acts, belief, events, actions and wording."""
