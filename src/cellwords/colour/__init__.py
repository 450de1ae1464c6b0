"""Colour normalisation of fields and slides."""
