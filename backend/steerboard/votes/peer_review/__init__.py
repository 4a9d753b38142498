"""Ranking models by their verdicts on one another's answers, with a report card for each judge."""
