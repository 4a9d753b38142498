"""Models, the engine client, and the embedded engine."""
