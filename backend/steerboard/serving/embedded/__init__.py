"""The embedded transformers engine: one process for each model."""
