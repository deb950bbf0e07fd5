"""What chooses an action, shared by policy, teacher and learner: rules and networks."""
