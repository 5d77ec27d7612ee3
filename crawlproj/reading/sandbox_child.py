"""The process behind the sandbox. It ends when its parent does, or when a call overruns."""

import gc
import io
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

HEADER = struct.Struct("!Q")  # the length of an answer
_BUFFER_BYTES = 1 << 16


def serve(parent: socket.socket, max_bytes: int) -> None:
    for module in ("html", "minhash"):  # while the parent is still starting
        import_module(f"crawlproj.web.{module}")
    gc.freeze()
    limit_memory(max_bytes)
    calls = io.BufferedReader(io.FileIO(parent.fileno(), closefd=False), _BUFFER_BYTES)
    parent.sendall(HEADER.pack(0))
    while calls.peek(1):
        seconds, function, arguments = pickle.load(calls)
        # Unhandled, this signal kills the process even inside a C library.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        data = pickle.dumps(_result_of(function, arguments), pickle.HIGHEST_PROTOCOL)
        signal.setitimer(signal.ITIMER_PROF, 0)
        parent.sendall(HEADER.pack(len(data)) + data)


def _result_of(function: Callable[..., object], arguments: tuple[object, ...]) -> object:
    try:
        return function(*arguments)
    except MemoryError, RecursionError:
        raise  # the content met a limit, which costs this process
    except Exception as error:
        return Crash(type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


if __name__ == "__main__":
    serve(socket.socket(fileno=0), int(sys.argv[1]))
