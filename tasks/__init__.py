"""Batch steps: paths and settings in, files and a small summary out. Each may run twice."""
