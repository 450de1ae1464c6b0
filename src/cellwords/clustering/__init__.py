"""Fuzzy clustering of pixel colours."""
