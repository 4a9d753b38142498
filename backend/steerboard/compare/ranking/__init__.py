"""Votes become a leaderboard."""
