"""Files on disk: atomic writes, the cache, and the folders that hold published tables."""
