"""One module per command. Scrapy imports them all, so each imports its work when run."""
