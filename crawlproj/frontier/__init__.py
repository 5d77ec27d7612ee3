"""Decides which URL is fetched, when, and by which worker."""
