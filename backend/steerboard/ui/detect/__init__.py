"""The three Detect pages: one text, a batch, and calibration."""
