"""Whether a flip changed the meaning or fooled the model."""
