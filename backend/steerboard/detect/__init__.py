"""The detector of LLM-written text: a fine-tuned encoder, and what turns its labels into a verdict."""
