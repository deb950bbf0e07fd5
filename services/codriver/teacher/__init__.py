"""The teacher: decides who answers a turn, and pays for it from the budget."""
