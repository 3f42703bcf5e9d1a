"""Flows that make and use language models."""
