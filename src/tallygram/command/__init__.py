"""What every command shares: errors, options, the outcome, the runner and dispatch."""
