"""Pairwise votes: reading them, rating models by them, and peer review."""
