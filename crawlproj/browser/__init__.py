"""Chromium, for rendering pages and exploring applications. It has no network of its own."""
