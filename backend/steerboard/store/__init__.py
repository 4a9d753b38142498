"""Runs, the queue and saved things, in SQLite or PostgreSQL, and the runs' files."""
