"""Job 2: the safety dial."""
