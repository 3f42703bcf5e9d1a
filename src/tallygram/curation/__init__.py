"""The arithmetic of corpus work: cuts, n-gram matches, bags of terms and their SVD."""
