"""Where and how pipelines run: in threads or as Prefect task runs, once or on a schedule."""
