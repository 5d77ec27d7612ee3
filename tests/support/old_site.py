"""The site that the stored crawls of format 1 are of. Their ids are hashes of these addresses."""

from itertools import count
from pathlib import Path

from tests.support.apps import data, page
from tests.support.servers import HANG_UP, Reply, html, redirect

FIXTURE = Path(__file__).with_name("format_1.json")
PORTS = (18471, 18472)  # below the range that the system gives out


def old_site(home, other):
    requests = count()

    def noisy(hit):
        head = f"<link rel=next href=/1><script type=application/json>{next(requests)}</script>"
        return head + html("/", text="A request id in each page")

    outside = [f"{other.url}/403", f"{other.url}/404", "http://absent.test/"]
    paths = [
        "/noisy",
        "/tagged",
        "/ping",
        "/missing",
        "/fails",
        "/silent",
        "/file",
        *(f"/{n}" for n in range(8)),
    ]
    buttons = "".join(
        f"<button onclick=\"fetch('/api').then(() => $('h').textContent = '{name}')\">{name}</button>"
        for name in ("One", "Two")
    )
    other.routes = {"/403": Reply(status=403)}
    home.routes = {
        "/": html(*paths, *outside) + "<a href='/x?n=1'>Delete</a>",
        "/noisy": noisy,
        "/tagged": lambda hit: Reply(
            html(), 304 if "if-none-match" in hit.headers else 200, {"ETag": '"1"'}
        ),
        "/ping": redirect("/pong"),
        "/pong": redirect("/ping"),
        "/fails": Reply(status=500),
        "/silent": HANG_UP,
        "/file": Reply(bytes(10), type="application/zip"),
        **{f"/{n}": html(text=f"Page {n}") for n in range(8)},
        "/app": page(f"<h1 id=h>Home</h1>{buttons}", ""),
        "/api": data(1),
    }
