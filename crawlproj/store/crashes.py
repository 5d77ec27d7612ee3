"""Why and when the embedded mongod has ended unasked. Its supervisor writes this for its users."""

import json
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

MOST_CRASHES = 5
WINDOW_SECONDS = 600
_KNOWN_CAUSES = {
    "Too many open files": "too many open files: raise the hard limit, `ulimit -Hn`",
    "No space left on device": "the disk is full",
    "Disk quota exceeded": "the disk quota is spent",
}
_SIGNALS = {
    signal.SIGKILL: "killed, perhaps for lack of memory",
    signal.SIGILL: "illegal instruction: this processor is too old for it, so set MONGO_URI",
}


class Crash(NamedTuple):
    time: float
    cause: str
    is_final: bool  # the supervisor has given up


def read_crashes(folder: Path) -> list[Crash]:
    try:
        return [Crash(*each) for each in json.loads((folder / "crashes.json").read_bytes())]
    except OSError, ValueError:
        return []


def add_crash(folder: Path, earlier: list[Crash], status: int) -> list[Crash]:
    """Record one more. Returns those that are recent enough to count."""
    now = time.time()
    recent = [crash for crash in earlier if now - crash.time < WINDOW_SECONDS]
    recent.append(Crash(now, _cause(folder, status), len(recent) + 1 >= MOST_CRASHES))
    with suppress(OSError):  # the disk may be what it died of
        draft = folder / "crashes.draft"
        draft.write_text(json.dumps(recent))
        draft.replace(folder / "crashes.json")
    return recent


def _cause(folder: Path, status: int) -> str:
    if -status in _SIGNALS:
        return _SIGNALS[signal.Signals(-status)]
    log, output = (_text_of(folder / name) for name in ("mongod.log", "mongod.stderr"))
    for sign, cause in _KNOWN_CAUSES.items():
        if sign in log or sign in output:
            return cause
    if output:  # it ended before it had a log
        return output.partition("\n")[0][:200]
    for line in log.splitlines():
        with suppress(ValueError):
            if (event := json.loads(line))["s"] in ("E", "F"):
                return f"{event['msg']} {str(event.get('attr', ''))[:200]}".strip()
    return f"exit status {status}"


def _text_of(file: Path) -> str:
    try:
        return file.read_text(errors="replace").strip()
    except OSError:
        return ""
