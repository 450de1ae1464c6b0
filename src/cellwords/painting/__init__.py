"""Paint to teach: from a few strokes to a map of the tissue, and from that to named regions."""
