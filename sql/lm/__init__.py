"""Queries that train a model, and its views."""
