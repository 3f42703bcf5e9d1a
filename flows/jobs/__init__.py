"""Running job files with Prefect."""
