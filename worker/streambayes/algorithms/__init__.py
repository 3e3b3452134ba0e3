"""The ways to count and to score. Pure."""
