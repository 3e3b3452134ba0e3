"""Trying the services as a worker would use them."""
