"""The papers' methods, one folder for each, with their contract and the helpers that they share."""
