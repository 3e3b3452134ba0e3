"""Measures how well a model would do on a file's samples, with no service."""
