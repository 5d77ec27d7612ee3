"""Waits for, starts and kills the processes of a crawl."""

import time

import psutil

from benchmarks.harness import SCRAPY, crawl_command


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


SMALL_FLUSHES = {"CRAWL_FLUSH_PAGES": 20}


def kill_after(process, server, requests, rng):
    wait_until(lambda: len(server.hits) >= requests or process.poll() is not None)
    time.sleep(rng.random() / 100)
    process.kill()
    process.wait()


def team(crawl, size, seeds, spider="links", **arguments):
    arguments = {"crawl": crawl.name, "seeds": seeds, "delay": 0, **arguments}
    return crawl.launch(crawl_command(spider, None, (SCRAPY, "workers", str(size)), **arguments))
