"""The pages from an evaluation to a leaderboard."""
