"""Models judge pairs of answers, in both orders."""
