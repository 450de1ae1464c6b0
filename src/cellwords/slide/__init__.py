"""Lazy pixels, tissue, regions and tiles."""
