"""Timings against the peers, and of each interface."""
