"""Stain estimation and colour normalisation: arrays in, arrays out."""
