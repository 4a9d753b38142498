"""The classifier kit: labelled rows or images, a network for them, and its file. Only `networks` loads torch."""
