"""Intervals and tests, for any metric whose statistics add up over examples."""
