"""A worker's share of a crawl: its heartbeat, its leases and its hosts."""
