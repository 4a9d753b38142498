"""Reading what analysts bring."""
