"""The worker: its two roles, and what they share."""
