"""Sending rejects back."""
