"""Turns a file or an output that cannot be written into an error of one line."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from crawlproj.errors import CrawlError

_WRITE_FAILURES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


@contextmanager
def explaining_os_errors(file_error: type[CrawlError] = CrawlError) -> Iterator[None]:
    try:
        try:
            yield
        except SystemExit:  # as after --help
            print(end="", flush=True)
            raise
        print(end="", flush=True)  # or Python would find out as it exits, with a traceback
    except BrokenPipeError:  # as in `| head`
        pass
    except OSError as error:
        if error.filename:
            raise file_error(f"{error.filename}: {error.strerror}") from None
        if error.errno in _WRITE_FAILURES:
            raise CrawlError(f"cannot write the output: {error.strerror}") from None
        raise
    finally:
        _drop_unwritable_output()


def _drop_unwritable_output() -> None:
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
