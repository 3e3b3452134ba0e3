"""Removing samples, and undoing statements."""
