"""The mathematics and the stored form of n-gram models."""
