"""The HTML report: sections of blocks, sent as JSON and drawn by the scripts in `static`."""
