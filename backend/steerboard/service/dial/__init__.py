"""The safety dial, as the doors use it."""
