"""Classifiers of table rows or images: their examples, networks and files. Only `networks` imports torch."""
