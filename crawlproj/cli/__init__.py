"""What the commands are built from. Scrapy takes each module of `commands` for a command."""
