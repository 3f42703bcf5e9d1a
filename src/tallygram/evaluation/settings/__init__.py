"""Settings of `eval` and `compare`."""
