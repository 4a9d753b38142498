"""Intervals, outcome labels and charts that several methods share."""
