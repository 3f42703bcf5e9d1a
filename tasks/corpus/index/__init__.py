"""Building the index of a corpus, and searching it for `find`."""
