"""What is printed and shown of corpus work."""
