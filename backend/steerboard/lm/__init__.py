"""Loading a language model into this process: its files, the hardware, and hooks on its blocks."""
