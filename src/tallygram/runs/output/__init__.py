"""What is printed of runs."""
