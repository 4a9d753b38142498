"""Job 1: one conversation, several models, side by side."""
