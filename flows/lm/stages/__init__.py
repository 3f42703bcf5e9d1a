"""Parts that several of these flows share."""
