"""Stored runs, and what is made of them: gates, history and the leaderboard."""
