"""Items into MongoDB."""
