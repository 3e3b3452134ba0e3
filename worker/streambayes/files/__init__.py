"""Users' files: the readers, and the model file."""
