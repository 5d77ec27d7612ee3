"""The baseline for `text=true`: the stock spider, with trafilatura's Markdown in each item."""

import trafilatura

from benchmarks import stock_spider


class StockTextSpider(stock_spider.StockSpider):
    name = "stock_text"

    def parse(self, response):
        for result in super().parse(response):
            if isinstance(result, dict):
                result["markdown"] = trafilatura.extract(
                    response.text, response.url, output_format="markdown", include_links=True
                )
            yield result
