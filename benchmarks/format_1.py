"""Writes the fixture of the migration tests, with the release that stored format 1.

python -m benchmarks.format_1 CHECKOUT-OF-dde0438
"""

import os
import subprocess
import sys
from pathlib import Path

from bson import json_util

from benchmarks.harness import crawl_command, database, scratch_folder
from tests.support.old_site import FIXTURE, PORTS, old_site
from tests.support.processes import wait_until
from tests.support.servers import NameServer, Server


def main(checkout):
    home, dumps = Server({}, port=PORTS[0]), {}
    other = Server({}, port=PORTS[1])
    old_site(home, other)
    with scratch_folder() as folder, database(folder) as (client, uri):
        env = {**os.environ, "MONGO_URI": uri, "CRAWL_DNS_SERVERS": NameServer({}).setting}
        env |= {"CRAWL_BACKOFF_SECONDS": "0.05", "CRAWL_FLUSH_SECONDS": "0.05", "PYTHONPATH": ""}
        for name, spider, path, arguments in (
            ("finished", "links", "/", {"check": "external", "delay": 0}),
            ("killed", "links", "/", {"delay": 0.2}),
            ("states", "states", "/app", {"delay": 0}),
            ("killed_states", "states", "/app", {"delay": 0.5}),
        ):
            program = (checkout / "run", "scrapy", "crawl")
            command = crawl_command(
                spider, program=program, seeds=home.url + path, crawl=name, **arguments
            )
            process, db = subprocess.Popen(command, cwd=checkout, env=env), client[name]
            if name.startswith("killed"):
                table, least = (db.pages, 4) if spider == "links" else (db.transitions, 1)
                wait_until(lambda: table.count_documents({}) >= least)  # noqa: B023
                process.kill()
            process.wait()
            dumps[name] = {
                each: list(db[each].find())
                for each in sorted({*db.list_collection_names()} - {"workers"})
            }
    FIXTURE.write_text(json_util.dumps(dumps) + "\n")


main(Path(sys.argv[1]).resolve())
