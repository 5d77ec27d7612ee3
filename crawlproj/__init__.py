"""Maps websites into MongoDB."""

__version__ = "0.2.0"
