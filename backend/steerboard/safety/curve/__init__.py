"""The safety curve: what each position of the dial stops, and what it turns away."""
