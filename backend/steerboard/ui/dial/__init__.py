"""The safety pages."""
