"""Corpus work: cleaning, counting, searching and comparing."""
