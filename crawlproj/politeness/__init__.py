"""When a request may be sent: the clocks, and how each host is doing."""
