"""Evaluating predictions against gold data."""
