"""Settings of the commands that make and use models."""
