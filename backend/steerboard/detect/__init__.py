"""Job 3: how much of a text, and which sentences, an LLM wrote."""
