"""The baseline for `text=true`: the stock spider, with trafilatura's Markdown in each page."""

import trafilatura

from benchmarks import stock_spider


class StockTextSpider(stock_spider.StockSpider):
    name = "stock_text"

    def more_fields(self, response):
        markdown = trafilatura.extract(
            response.text, response.url, output_format="markdown", include_links=True
        )
        return {"markdown": markdown}
