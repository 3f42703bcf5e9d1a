"""What is printed and shown of models."""
