"""Tasks that store and read runs."""
