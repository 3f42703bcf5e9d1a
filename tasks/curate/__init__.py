"""Cleaning, searching, comparing and vectorizing corpora."""
