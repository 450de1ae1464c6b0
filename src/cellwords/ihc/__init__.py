"""Nucleus finding and scoring in H-DAB."""
