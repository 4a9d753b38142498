"""Detection runs in words, rows and highlights, and the calibrations made from them."""
