"""The flow of `trace`."""
