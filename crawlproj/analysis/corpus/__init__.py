"""Statistics and questions over a corpus of XQuery programs."""
