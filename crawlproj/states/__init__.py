"""Explores web applications for the `states` spider."""
