"""The `crawlproj` command: `scrapy` with this project's settings, from any folder."""

import os

from crawlproj.cli.entry import run_command


def main() -> None:
    os.environ["SCRAPY_SETTINGS_MODULE"] = "crawlproj.settings"
    run_command()


if __name__ == "__main__":
    main()
