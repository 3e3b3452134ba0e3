"""A whole model as one file."""
