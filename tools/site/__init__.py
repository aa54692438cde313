"""Builds the book as a static site: `python -m tools.site`."""
