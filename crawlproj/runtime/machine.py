"""What this machine allows. Whatever only Linux has is here; the rest of the project is POSIX."""

import os
import resource
from contextlib import suppress
from functools import cache
from pathlib import Path

# The second is the most that older versions of macOS grant, whatever their hard limit says.
_WANTED_FILES = (65_536, 10_240)
# Standard streams, the event loop, logs, feeds, DNS, and the pipes to helper processes.
_OWN_FILES = 64
_MOST_DATABASE_CONNECTIONS = 100
_NAMESPACE_SWITCHES = {
    "kernel.apparmor_restrict_unprivileged_userns": "1",
    "kernel.unprivileged_userns_clone": "0",
    "user.max_user_namespaces": "0",
}


@cache
def open_files_allowed() -> int:
    """The limit on open files, after raising it as far as is useful. Children inherit it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return _WANTED_FILES[0]
    for wanted in _WANTED_FILES:
        raised = max(soft, wanted if hard == resource.RLIM_INFINITY else min(wanted, hard))
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            return raised
    return soft


def database_connections_allowed() -> int:
    return min(_MOST_DATABASE_CONNECTIONS, max(4, open_files_allowed() // 32))


def sockets_allowed() -> int:
    """The most connections to sites that may be open at once, idle ones included."""
    return max(2, open_files_allowed() - _OWN_FILES - database_connections_allowed())


def requests_allowed() -> int:
    """The most requests in flight. The other half of the sockets is for idle connections."""
    return sockets_allowed() // 2


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1


def limit_memory(max_bytes: int) -> None:
    """Bound this process's address space, and keep it from dumping core."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # a lower limit is already in force, or the system has none
        resource.setrlimit(resource.RLIMIT_AS, (max_bytes, max_bytes))


def allocate(descriptor: int, size: int) -> None:
    """Grow a file to `size` bytes, which it really takes of its disk."""
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(descriptor, 0, size)
    else:
        os.write(descriptor, bytes(size - os.lseek(descriptor, 0, os.SEEK_END)))


def is_root() -> bool:
    return os.geteuid() == 0


def namespace_restriction() -> str | None:
    """The kernel setting that denies user namespaces, which Chromium's sandbox is made of."""
    for name, denying in _NAMESPACE_SWITCHES.items():
        with suppress(OSError):
            if Path("/proc/sys", *name.split(".")).read_text().strip() == denying:
                return f"{name}={denying}"
    return None
