"""Names, connections and HTTP."""
