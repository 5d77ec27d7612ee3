"""Starts this package's helper processes."""

import os
import subprocess
import sys
from collections.abc import Mapping
from typing import Any


def start_module(
    module: str, *arguments: str, env: Mapping[str, str] = os.environ, **popen: Any
) -> subprocess.Popen[bytes]:
    """Run a module in a session of its own, where Ctrl-C does not reach it.

    It gets this process's import path, which under Scrapyd includes the egg, and none of
    its standard streams, which Scrapyd would wait for.
    """
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env={
            **env,
            "OPENBLAS_NUM_THREADS": "1",
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        },
        start_new_session=True,
        **{**streams, **popen},
    )
