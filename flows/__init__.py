"""The order of work. Each pipeline is written once, against a `Runner`."""
