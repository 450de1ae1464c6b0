"""Tissue microarrays: finding the cores, naming them, and pooling them into cases."""
