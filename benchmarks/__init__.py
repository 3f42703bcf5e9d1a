"""tallygram beside its peers. Run with `python -m benchmarks [NAME...]`."""
