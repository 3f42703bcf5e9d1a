"""The arithmetic of corpus work: cuts, matches, near duplicates, bags of terms and their SVD."""
