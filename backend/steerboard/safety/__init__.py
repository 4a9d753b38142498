"""The safety dial: a gate that recognises harmful prompts, and a hidden-state shift that makes a model refuse."""
