"""Evaluation metrics: statistics of each example, and figures from their sums."""
