"""Queries over stored runs, and their views."""
