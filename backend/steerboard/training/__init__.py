"""Fine-tuning, reward heads and classifiers, shared by the methods and the product."""
