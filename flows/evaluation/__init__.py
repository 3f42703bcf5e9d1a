"""Flows that evaluate and compare systems."""
