"""The command line: a thin layer that parses, calls a pipeline and prints."""
