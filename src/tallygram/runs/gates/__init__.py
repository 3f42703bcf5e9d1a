"""Judging a run by its gates."""
