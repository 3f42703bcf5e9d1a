"""Flows that store and read runs."""
