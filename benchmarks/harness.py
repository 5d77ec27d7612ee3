"""Servers to measure against, and whole processes to measure."""

import compileall
import fcntl
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from string import Template

import psutil

ROOT = Path(__file__).parent.parent
SCRAPY = str(Path(sys.executable).with_name("scrapy"))
QUIET_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


COMPARED = ["url", "status", "depth", "links.url"]


@dataclass
class Measurement:
    seconds: float
    cpu_seconds: float  # of the process and its helpers, without MongoDB
    megabytes: float  # their peak resident memory, added up
    output: str


def compile_source():
    """As pip does. Under PYTHONDONTWRITEBYTECODE each command would compile it all again."""
    for package in ("crawlproj", "spiders", "pipelines", "benchmarks"):
        compileall.compile_dir(ROOT / package, quiet=1)


def free_port(address="127.0.0.1"):
    with socket.socket() as probe:
        probe.bind((address, 0))
        return probe.getsockname()[1]


def loopback_addresses(count):
    return [f"127.0.{10 + n // 250}.{1 + n % 250}" for n in range(count)]


def wait_for_port(address, port, seconds=30):
    deadline = time.monotonic() + seconds
    while True:
        try:
            return socket.create_connection((address, port)).close()
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True) as name:
        os.chmod(name, 0o755)  # nginx's workers may run as another user
        yield Path(name)


@contextmanager
def nginx(site, addresses=("127.0.0.1",), *, listen="", extra=""):
    """Serve a folder on loopback. Yields the port and the path of the access log."""
    program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
    if program is None:
        sys.exit("the benchmarks need nginx")
    with scratch_folder() as folder:
        port = free_port()
        template = Template(Path(__file__).with_name("nginx.conf").read_text())
        listens = "".join(f"listen {address}:{port} {listen};" for address in addresses)
        config = folder / "nginx.conf"
        config.write_text(
            template.safe_substitute(folder=folder, site=site, listens=listens, extra=extra)
        )
        server = subprocess.Popen([program, "-c", config, "-e", folder / "error.log"])
        try:
            wait_for_port(addresses[0], port)
            yield port, folder / "access.log"
        finally:
            server.terminate()
            server.wait()


def requests_in(log):
    """The time, the server's address and the path of each request that nginx has logged."""
    time.sleep(0.3)  # for its buffer
    return [(float(at), *rest) for at, *rest in map(str.split, log.read_text().splitlines())]


@contextmanager
def database(data_dir, program=SCRAPY):
    """Keep a folder's embedded MongoDB up. Yields a client and the URI."""
    import crawlproj.store  # noqa: F401, I001 (silences a warning of pymongo's)
    import pymongo

    command = [program, "db", "-s", f"CRAWL_DATA_DIR={data_dir}"]
    holder = subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )
    try:
        uri = holder.stdout.readline().strip()
        with pymongo.MongoClient(uri) as client:
            yield client, uri
    finally:
        holder.terminate()
        holder.communicate()


def wait_until_stopped(data_dir):
    """So that one run's MongoDB takes no time from the next run."""
    with suppress(FileNotFoundError), (data_dir / "keeper.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)


def median(runs):
    fields = ("seconds", "cpu_seconds", "megabytes")
    return Measurement(*(statistics.median(getattr(run, f) for run in runs) for f in fields), "")


def measure(command, *, cwd=ROOT, env=None, check=True):
    """Run a command to its end."""
    peaks, cpu, family = {}, {}, []
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = psutil.Popen(
            [str(part) for part in command], cwd=cwd, env=env, stdout=output, stderr=output
        )
        for tick in range(10**9):
            with suppress(psutil.Error):
                if tick % (20 if tick < 200 else 50) == 0:
                    children = process.children(recursive=True)
                    family = [process, *filter(_is_helper, children)]
                    for other in set(children) - set(family):  # it may have been seen before exec
                        peaks.pop(other.pid, None)
            for member in family if tick % 5 == 0 else ():
                with suppress(psutil.Error):
                    peaks[member.pid] = max(peaks.get(member.pid, 0), member.memory_info().rss)
                    cpu[member.pid] = sum(member.cpu_times()[:2])
            if process.poll() is not None:
                break
            time.sleep(0.005)
        seconds = time.perf_counter() - began
        output.seek(0)
        text = output.read()
    if check and process.returncode:
        sys.exit(f"{command} failed:\n{text}")
    return Measurement(seconds, sum(cpu.values()), sum(peaks.values()) / 1e6, text)


def _is_helper(process):
    try:
        return (
            process.name().startswith(("python", "scrapy", "crawlproj"))
            and "crawlproj.store.supervisor" not in process.cmdline()
        )
    except psutil.NoSuchProcess:
        return False


def crawl_command(spider="links", settings=None, program=(SCRAPY, "crawl"), **arguments):
    pairs = [("-a", arguments), ("-s", settings or {})]
    return [
        *program,
        spider,
        *(
            part
            for flag, values in pairs
            for name, value in values.items()
            for part in (flag, f"{name}={value}")
        ),
    ]


def run_stock(spider_file, uri, **arguments):
    """Run a baseline spider where no project's settings apply."""
    path = Path(__file__).with_name(spider_file)
    command = crawl_command(path, {"MONGO_URI": uri}, (SCRAPY, "runspider"), **arguments)
    with scratch_folder() as folder:
        return measure(command, cwd=folder, env=outside_project() | {"PYTHONPATH": str(ROOT)})


def crawl_stock(seeds):
    """The baseline, on a MongoDB that is already up. Returns the measurement and the pages."""
    with scratch_folder() as data:
        with database(data) as (client, uri):
            run = run_stock("stock_spider.py", uri, seeds=seeds, crawl="c")
            pages = list(client.c.pages.find({}, COMPARED))
        wait_until_stopped(data)
    return run, pages


def crawl_embedded(seeds, settings=None, **arguments):
    """The same for us. The time includes starting the embedded MongoDB in an empty folder."""
    with scratch_folder() as data:
        settings = {"CRAWL_DATA_DIR": data, **(settings or {})}
        arguments = {"seeds": seeds, "crawl": "c", "delay": 0, "connections": 32, **arguments}
        run = measure(crawl_command(settings=settings, **arguments))
        with database(data) as (client, _):
            pages = list(client.c.pages.find({}, COMPARED))
        wait_until_stopped(data)
    return run, pages


def new_environment(folder, *requirements):
    """Returns the folder of its programs."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    install = [folder / "bin/pip", "install", *requirements]
    subprocess.run(install, env=outside_project(), check=True, capture_output=True)
    return folder / "bin"


def outside_project(env=os.environ):
    """An environment that does not lead to this checkout."""
    ours = ("SCRAPY_SETTINGS_MODULE", "PYTHONPATH")
    kept = {name: value for name, value in env.items() if name not in ours}
    return kept | {"TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": ""}  # or stock Scrapy downloads it


def graph_of(pages):
    return {page["url"]: [link["url"] for link in page["links"]] for page in pages}


def stored_graph(collection):
    return graph_of(collection.find({}, COMPARED))


def require(condition, problem):
    """No time is reported for a wrong result."""
    if not condition:
        sys.exit(f"wrong result: {problem}")


def report(runs, *, ratio=True):
    """Print measurements by name, and how the last compares with each of the others."""
    *_, last = runs.values()
    for name, run in runs.items():
        versus = (
            f"   {run.seconds / last.seconds:.2f}x the time" if ratio and run is not last else ""
        )
        print(
            f"  {name:34}{run.seconds:8.2f} s{run.cpu_seconds:8.2f} s CPU"
            f"{run.megabytes:6.0f} MB{versus}",
            flush=True,
        )
