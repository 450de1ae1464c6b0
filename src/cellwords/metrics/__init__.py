"""Image similarity and detection accuracy."""
