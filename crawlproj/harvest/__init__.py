"""Focused harvesting: profiles, finding documents in responses, and the best-first order."""
