"""What pipelines have to show when they end."""
