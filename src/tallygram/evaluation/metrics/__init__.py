"""The metrics of labels, tags, texts and ready-made scores."""
