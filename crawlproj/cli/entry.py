"""Where `crawlproj` and `./run scrapy` begin, before anything slow is imported."""

import signal
import sys

from crawlproj.cli.os_errors import explaining_os_errors
from crawlproj.errors import CrawlError, UsageError


def run_command() -> None:
    # Until a command has something to clean up, Ctrl-C just ends the process.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        # Scrapy prints help, and opens --logfile and --pidfile, before a command runs.
        with explaining_os_errors(UsageError):
            _dispatch()
    except CrawlError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)


def _dispatch() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"], ["help"]):
        from crawlproj.cli.overview import print_overview

        return print_overview()
    from scrapy.cmdline import execute

    return execute()


if __name__ == "__main__":
    sys.argv[0] = "scrapy"
    run_command()
