"""The baseline for rendering: stock scrapy-playwright, waiting for `networkidle`."""

import shutil

from benchmarks.harness import QUIET_BROWSER
from benchmarks.stock_spider import StockSpider as _Stock

HANDLER = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"


class StockPlaywrightSpider(_Stock):
    name = "stock_playwright"
    custom_settings = {  # noqa: RUF012
        **_Stock.custom_settings,
        "CONCURRENT_REQUESTS": 16,
        "DOWNLOAD_HANDLERS": {"http": HANDLER},
        "PLAYWRIGHT_LAUNCH_OPTIONS": {
            "executable_path": shutil.which("chromium-headless-shell"),
            "args": QUIET_BROWSER,
        },
    }
    meta = {"playwright": True, "playwright_page_goto_kwargs": {"wait_until": "networkidle"}}  # noqa: RUF012
