"""Who is asking, and what they may see, do and use."""
