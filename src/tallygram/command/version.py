# Keys in the cache include it, so a release must raise it if it reads or counts differently.
VERSION = "0.3.0"
