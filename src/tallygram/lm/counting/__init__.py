"""Counting n-grams, a partition of their contexts at a time."""
