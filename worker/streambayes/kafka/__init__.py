"""Clients, topics, reading and writing. It knows no model."""
