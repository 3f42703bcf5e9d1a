"""The tasks of `trace`."""
