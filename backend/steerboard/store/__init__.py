"""Runs and added models, in SQLite."""
