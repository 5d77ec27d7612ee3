"""Files that take the place of older ones only once they are all complete."""

import os
import secrets
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from crawlproj.display.terminal import print_json, say
from crawlproj.errors import CrawlError, UsageError

STANDARD_OUTPUT = Path("-")
_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


class Output:
    """`path` is what the user named. A format may open that, or files in or beside it."""

    def __init__(self, path: Path, files: ExitStack) -> None:
        self.path = path
        self.opened: list[Path] = []
        self.drafts: dict[Path, Path] = {}
        self._files = files

    def open(self, path: Path | None = None) -> BinaryIO:
        path = path or self.path
        self.opened.append(path)
        if path == STANDARD_OUTPUT:
            self._files.callback(sys.stdout.buffer.flush)
            return sys.stdout.buffer
        try:
            if path.exists() and not path.is_file():  # a pipe or a device must stay one
                return self._files.enter_context(path.open("wb"))
            return self._files.enter_context(self._draft_of(path.resolve()).open("xb"))
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from None

    def folder(self) -> Path:
        """Make `path` a folder, for a format that has several files."""
        if self.path == STANDARD_OUTPUT or self.path.is_file():
            raise UsageError(f"this format needs a folder, which {self.path} is not")
        try:
            self.path.mkdir(exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot make {self.path}: {error.strerror}") from None
        return self.path

    def add_to_folder(self, name: str, content: bytes) -> None:
        """Write one of very many files. It is whole or absent, but does not wait for the rest."""
        final = self.path / name
        final.parent.mkdir(parents=True, exist_ok=True)
        draft = self._draft_of(final)
        draft.write_bytes(content)
        os.replace(draft, final)
        del self.drafts[draft]

    def discard(self) -> None:
        for draft in self.drafts:
            with suppress(OSError):
                draft.unlink()

    def _draft_of(self, final: Path) -> Path:
        """Noted before it exists, so that a signal at any moment finds it."""
        draft = final.with_name(f".{secrets.token_hex(8)}.part")
        self.drafts[draft] = final
        return draft

    def announce(self, *, as_json: bool, **counts: int) -> None:
        if as_json and self.path != STANDARD_OUTPUT:
            print_json({"files": self.opened, **counts})
        else:
            amounts = ", ".join(f"{count:,} {name}" for name, count in counts.items())
            say(f"Wrote {amounts} to {', '.join(map(str, self.opened))}")


@contextmanager
def _discarded_when_killed(output: Output) -> Iterator[None]:
    """By default these signals end the process without running any `finally`."""

    def discard_and_end(number: int, _: object) -> None:
        output.discard()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    fatal = [number for number in _ENDING_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, discard_and_end)
    try:
        yield
    finally:
        output.discard()
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def writing(path: str) -> Iterator[Output]:
    files = ExitStack()
    output = Output(Path(path), files)
    try:
        with _discarded_when_killed(output):
            with files:
                yield output
            for draft, final in output.drafts.items():
                if final.exists():
                    shutil.copymode(final, draft)
                os.replace(draft, final)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CrawlError(f"cannot write {path}: {error.strerror or error}") from None
