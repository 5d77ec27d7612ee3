"""Where `crawlproj` and `./run scrapy` begin, before anything slow is imported."""

import signal
import sys


def run_command() -> None:
    # Until a command has something to clean up, Ctrl-C just ends the process.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.argv[1:] in ([], ["-h"], ["--help"], ["help"]):
        from crawlproj.cli.overview import print_overview

        return print_overview()
    from scrapy.cmdline import execute

    try:
        return execute()
    except OSError as error:  # Scrapy opens --logfile and --pidfile before a command runs
        if not error.filename:
            raise
        print(f"error: {error.filename}: {error.strerror}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    sys.argv[0] = "scrapy"
    run_command()
