"""Fitting the detector: its corpora, the windows drawn from them, the fine-tuning and the thresholds."""
