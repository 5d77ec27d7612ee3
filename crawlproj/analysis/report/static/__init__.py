"""The report's own files, and the released build of Cytoscape.js 3.35.1 with its licence."""
