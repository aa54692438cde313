"""A search for a better allocation than greedy's, made of greedy runs that follow a plan."""
