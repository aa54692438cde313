"""Turns the trace of an allocation into a storyboard."""
