"""What the model sees of a result."""
