"""Serving models: the engine client, the pool of engine processes, and the embedded, encoder and vLLM engines."""
