"""What URLs, pages, robots.txt and sitemaps mean: no Scrapy and no I/O."""
