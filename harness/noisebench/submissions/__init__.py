"""Bundling results for the leaderboard, and checking a bundle without running any of it."""
