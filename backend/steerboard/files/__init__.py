"""Readers and writers of analysts' files: tables, documents, zips and images."""
