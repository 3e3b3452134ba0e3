"""From a model file to a live model."""
