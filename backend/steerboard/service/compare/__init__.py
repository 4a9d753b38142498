"""Evaluations, votes, peer reviews and leaderboards, as the doors start and show them."""
