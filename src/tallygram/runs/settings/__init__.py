"""Settings of gates, and of the commands that read runs."""
