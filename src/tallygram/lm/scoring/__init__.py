"""The probability of a text under a model."""
