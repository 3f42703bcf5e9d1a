"""The index of a corpus: suffix arrays, and the questions that they answer."""
