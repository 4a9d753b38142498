"""What an answer can be checked for."""
