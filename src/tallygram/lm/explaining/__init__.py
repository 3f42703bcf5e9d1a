"""How a model arrives at one probability."""
