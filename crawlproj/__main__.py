"""The `crawlproj` command: `scrapy` with this project's settings, from any folder."""

import os


def main() -> None:
    os.environ["SCRAPY_SETTINGS_MODULE"] = "crawlproj.settings"
    from scrapy.cmdline import execute

    execute()


if __name__ == "__main__":
    main()
