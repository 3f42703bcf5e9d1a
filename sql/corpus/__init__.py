"""Queries of corpus work, and the views of its folders."""
