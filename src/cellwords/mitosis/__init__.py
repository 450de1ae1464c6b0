"""Mitosis detection in H&E."""
