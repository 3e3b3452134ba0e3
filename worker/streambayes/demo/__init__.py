"""A whole system on loopback, for trying the product."""
