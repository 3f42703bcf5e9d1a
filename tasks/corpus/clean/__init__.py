"""Tasks that decide which documents stay, and write them."""
