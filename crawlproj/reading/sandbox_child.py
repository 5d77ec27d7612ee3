"""The process behind the sandbox. It ends when its parent does, or when a call overruns."""

import gc
import pickle
import signal
import socket
import struct
import sys
import traceback
from collections.abc import Callable
from importlib import import_module

from crawlproj.errors import Crash
from crawlproj.runtime.machine import limit_memory

HEADER = struct.Struct("!Q")


def serve(parent: socket.socket, max_bytes: int) -> None:
    for module in ("html", "minhash"):  # while the parent is still starting
        import_module(f"crawlproj.web.{module}")
    gc.freeze()
    limit_memory(max_bytes)
    calls = parent.makefile("rb", 1 << 18)
    parent.sendall(HEADER.pack(0))
    while header := calls.read(HEADER.size):
        seconds, function, arguments = pickle.loads(calls.read(HEADER.unpack(header)[0]))
        # Unhandled, this signal kills the process even inside a C library.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        data = pickle.dumps(_result_of(function, arguments), pickle.HIGHEST_PROTOCOL)
        signal.setitimer(signal.ITIMER_PROF, 0)
        parent.sendall(HEADER.pack(len(data)) + data)


def _result_of(function: Callable[..., object], arguments: tuple[object, ...]) -> object:
    try:
        return function(*arguments)
    except (MemoryError, RecursionError):
        raise  # the content met a limit, which costs this process
    except Exception as error:
        return Crash(type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


if __name__ == "__main__":
    serve(socket.socket(fileno=0), int(sys.argv[1]))
