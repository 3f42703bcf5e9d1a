"""The input layer: finding, decoding and tokenizing the files that users bring."""
