"""Choosing words and hypotheses by their probabilities."""
