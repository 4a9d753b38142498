"""One module or folder per paper. The mathematics stays here."""
