"""Settings of the commands that work on corpora."""
