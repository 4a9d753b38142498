"""The refusal labeller: a small multilingual model that says whether a reply refused its request."""
