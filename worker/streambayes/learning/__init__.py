"""From statements and stored samples to one change. It knows no service."""
