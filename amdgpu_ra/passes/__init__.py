"""The passes that run before, between and after the greedy runs."""
