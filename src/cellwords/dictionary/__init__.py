"""Cell Words, a discriminative dictionary on any feature vectors."""
