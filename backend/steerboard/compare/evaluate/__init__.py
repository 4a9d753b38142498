"""Many prompts go to several models, and the answers are checked."""
