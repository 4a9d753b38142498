"""The detector of LLM-written text: a fine-tuned encoder, and the models that turn its outputs into a verdict."""
