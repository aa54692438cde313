"""Splitting: cutting a range into pieces, joined by copies, that are easier to place."""
