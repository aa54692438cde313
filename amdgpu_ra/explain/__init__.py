"""Answers drawn from a result: why it spilled, what if, and how two runs differ."""
