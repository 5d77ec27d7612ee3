"""Runs `scrapy` in forks of a process that has already imported the libraries.

Those imports are half of a short command's time, and the tests run a thousand commands. This
project's own modules are still imported anew for each.
"""

import gc
import json
import os
import select
import subprocess
import sys
import threading
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from warnings import filterwarnings

LIBRARIES = (
    *("scrapy.cmdline", "scrapy.utils.test", "pymongo", "turbohtml", "aiodns", "pycurl"),
    *("playwright.async_api", "scipy.sparse.csgraph"),
)


def _read_at_start(env):
    return {name: env[name] for name in env if name.startswith(("PYTHON", "LC_", "LANG", "TZ"))}


class WarmStart:
    def __init__(self):
        self._env = self._server = None
        self._lock = threading.Lock()

    def run(self, command, cwd, env, seconds):
        """The ended process, or None if the command needs a cold start."""
        if not self._lock.acquire(blocking=False):
            return None
        try:
            if self._server is None:
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
                self._server = subprocess.Popen([sys.executable, "-P", __file__], env=env, **pipes)
                self._env = _read_at_start(env)
            is_alike = _read_at_start(env) == self._env
            return self._run(command, cwd, env, seconds) if is_alike else None
        finally:
            self._lock.release()

    def _run(self, command, cwd, env, seconds):
        answers = self._server.stdout
        with TemporaryDirectory() as folder:
            outputs = [Path(folder, name) for name in ("out", "err")]
            job = json.dumps([command, cwd, env, outputs], default=str)
            self._server.stdin.write(f"{job}\n".encode())
            pid = int(answers.readline())
            if not select.select([answers], [], [], seconds)[0]:
                os.kill(pid, 9)
            status = int(answers.readline())
            return subprocess.CompletedProcess(command, status, *map(Path.read_text, outputs))

    def close(self):
        if self._server:
            self._server.communicate()


WARM = WarmStart()


def _fork_for_each_job():
    """Returns a job, in the child that is to do it."""
    for line in sys.stdin:
        if not (pid := os.fork()):
            return json.loads(line)
        os.write(1, b"%d\n" % pid)
        os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    sys.exit()


def _main():
    filterwarnings("ignore", module="pymongo.ocsp_support")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # a process with threads must not fork
    for name in LIBRARIES:
        import_module(name)
    gc.freeze()  # or each fork would copy these objects by visiting them
    sys.argv, cwd, env, outputs = _fork_for_each_job()
    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, path in enumerate([os.devnull, *outputs]):
        with open(path, "w" if number else "r") as file:
            os.dup2(file.fileno(), number)
    import_module("scrapy.cmdline").execute()


if __name__ == "__main__":
    _main()
