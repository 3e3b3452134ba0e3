"""What the operator commands do to a live model."""
