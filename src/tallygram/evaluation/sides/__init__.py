"""Reading and pairing the sides: the gold data, and each system's predictions."""
