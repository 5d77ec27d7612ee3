"""Maps websites into MongoDB."""

__version__ = "0.1.0"
