"""Parses XQuery programs and measures them. Nothing here evaluates one or fetches anything."""
