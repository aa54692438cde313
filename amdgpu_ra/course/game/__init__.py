"""Play the allocator: the learner makes greedy's moves by hand, with greedy's own machinery."""
