"""The default algorithm."""
