"""Fitting that several methods share."""
