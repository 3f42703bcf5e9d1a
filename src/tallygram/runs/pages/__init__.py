"""The frame of every page. Each subject adds its own sections."""
