"""Failures that end a run with one line."""

from typing import NamedTuple


class CrawlError(Exception):
    """The run cannot do its job. The message is written for the user."""

    exit_status = 1


class UsageError(CrawlError):
    """An argument, a setting or an input file is wrong."""

    exit_status = 2


class StoreError(CrawlError):
    """MongoDB cannot be reached, or will not take the data."""


class Crash(NamedTuple):
    """An exception in a helper process, without its message, which may quote crawled text."""

    name: str
    traceback: str
