"""Tasks that read shards into tokens or documents."""
