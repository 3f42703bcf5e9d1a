"""The starter job and its inputs, as `tallygram init` writes them."""
