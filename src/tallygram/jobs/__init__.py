"""Job files, and the summaries of their runs."""
