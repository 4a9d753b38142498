"""Fitting the dial to a model. It loads a private copy of the model, and so imports torch."""
