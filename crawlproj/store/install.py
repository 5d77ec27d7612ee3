"""Finds a mongod for a data folder, installing conda-forge's build if there is none."""

import asyncio
import fcntl
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from platformdirs import user_cache_path

from crawlproj.errors import StoreError

# conda-forge builds 8.x with WiredTiger's diagnostics, which yield the processor at every step.
PINNED_VERSION = "7.0.34"


def find_mongod(version: str | None = None) -> tuple[Path, str]:
    """A mongod and its version: the given one, which wrote the data, or else any."""
    if on_path := shutil.which("mongod"):
        banner = subprocess.run([on_path, "--version"], capture_output=True, text=True, check=False)
        found = re.search(r"db version v(\d+\.\d+\.\d+)", banner.stdout)
        # Patch releases share one file format.
        if found and (version or found[1]).split(".")[:2] == found[1].split(".")[:2]:
            return Path(on_path), found[1]
    version = version or PINNED_VERSION
    return installed_programs(version) / "mongod", version


def installed_programs(version: str) -> Path:
    """The folder with mongod and mongos in the user's cache."""
    prefix = user_cache_path("crawlproj") / f"mongodb-{version}"
    complete = prefix / "complete"
    if not os.path.exists(complete):  # otherwise the cache may well be read-only
        try:
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with prefix.with_name("install.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not complete.exists():
                    _install_once(version, prefix)
                    complete.touch()
        except OSError as error:
            raise StoreError(
                f"cannot install MongoDB into the cache folder {prefix.parent} ({error.strerror}): "
                "set XDG_CACHE_HOME to another, put mongod on PATH, or set MONGO_URI"
            ) from None
    return prefix / "bin"


def _install_once(version: str, prefix: Path) -> None:
    print(f"Installing MongoDB {version} into {prefix} (once)...", file=sys.stderr)
    try:
        with ThreadPoolExecutor(1) as thread:  # this thread may have a running loop
            thread.submit(asyncio.run, _install(version, prefix)).result()
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise StoreError(
            f"cannot install MongoDB {version} ({reason}): put its mongod on PATH, or set MONGO_URI"
        ) from error


async def _install(version: str, prefix: Path) -> None:
    from rattler import VirtualPackage, install, solve

    system = VirtualPackage.detect()
    records = await solve(["conda-forge"], [f"mongodb=={version}"], virtual_packages=system)
    await install(records, prefix, show_progress=False)
