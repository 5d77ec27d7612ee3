"""What to visit and what to yield."""
