"""Stored reports: their tables, and how they are shown."""
