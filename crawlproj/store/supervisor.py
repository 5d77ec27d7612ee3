"""The detached process that keeps the embedded mongod running while anyone uses it.

Every user holds a shared lock on `users.lock`. The system drops it however the user ends,
so getting that lock exclusively means that the last one has gone.
"""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from crawlproj.store.crashes import Crash, add_crash
from crawlproj.store.reserve import Reserve


def is_listening(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(path) == 0


def keep(folder: str, socket_path: str, command: list[str]) -> None:
    os.chdir(folder)
    with open("users.lock") as users, open("keeper.lock", "w") as sole_supervisor:
        try:
            fcntl.flock(sole_supervisor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        abandoned = threading.Event()

        def wait_for_last_user() -> None:
            fcntl.flock(users, fcntl.LOCK_EX)
            abandoned.set()

        threading.Thread(target=wait_for_last_user, daemon=True).start()
        _outlast_orphan(socket_path, abandoned)
        reserve = Reserve(Path())
        crashes: list[Crash] = []
        while not abandoned.is_set() and not (crashes and crashes[-1].is_final):
            if (status := _serve(command, socket_path, reserve, abandoned)) is not None:
                crashes = add_crash(Path(), crashes, status)
        reserve.settle()
        if not abandoned.is_set():
            os._exit(1)


def _serve(
    command: list[str], socket_path: str, reserve: Reserve, abandoned: threading.Event
) -> int | None:
    """Run mongod until nobody needs it. Returns its exit status if it ended before that."""
    reserve.lend()
    with open("mongod.stderr", "w") as errors:
        server = subprocess.Popen(command, stderr=errors)
    has_started = False
    while (status := server.poll()) is None and not abandoned.wait(0.1):
        if has_started := has_started or is_listening(socket_path):
            reserve.grow()
    reserve.lend()
    server.terminate()
    server.wait()
    return status


def _outlast_orphan(socket_path: str, abandoned: threading.Event) -> None:
    """Take charge of a server whose supervisor was killed."""
    while is_listening(socket_path):
        if abandoned.wait(0.5):
            with open("db/mongod.lock") as pid, suppress(ProcessLookupError, ValueError):
                os.kill(int(pid.read()), signal.SIGTERM)
            time.sleep(0.5)


if __name__ == "__main__":
    keep(sys.argv[1], sys.argv[2], sys.argv[3:])
