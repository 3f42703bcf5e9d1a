"""Flows that work on corpora."""
