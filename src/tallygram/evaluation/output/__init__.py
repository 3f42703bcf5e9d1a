"""What is printed and shown of an evaluation."""
