"""Cohorts: many inputs, resumed after a kill."""
