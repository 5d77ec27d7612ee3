"""TLS as browsers take it, and HTTP/2."""

import json
import ssl
import subprocess
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import trustme

from tests.support.servers import HANG_UP, html

HTTP2_SERVER = Path(__file__).parents[1] / "support/http2_server.js"
NO_ISSUER = "an intermediate certificate is missing, or the authority is unknown"


def context_for(certificate, cipher=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    if cipher:
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.set_ciphers(cipher)
    return context


def made_by_openssl(folder, name):
    key, certificate = folder / f"{name}.key", folder / f"{name}.pem"
    command = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName=DNS:{name}"
    subprocess.run(
        [*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


def test_what_browsers_accept_is_read_and_the_rest_is_named(crawl, serve, dns):
    authority = trustme.CA()
    rsa = authority.issue_cert("*.tls.test", key_type=trustme.KeyType.RSA)
    chained = authority.create_child_ca().issue_cert("*.tls.test")
    alone = trustme.LeafCert(
        chained.private_key_pem.bytes(), chained.cert_chain_pems[0].bytes(), []
    )
    expired = authority.issue_cert("*.tls.test", not_after=datetime(2020, 1, 1, tzinfo=UTC))
    cases = {
        "rsa-key-exchange": (context_for(rsa, "AES128-GCM-SHA256"), None),
        "cbc": (context_for(rsa, "ECDHE-RSA-AES128-SHA"), None),
        "under_score": (context_for(rsa), None),
        "chained": (context_for(chained), None),
        "own": (made_by_openssl(crawl.folder, "own.tls.test"), None),
        "alone": (context_for(alone), NO_ISSUER),
        "expired": (context_for(expired), "it has expired"),
        "too.deep": (context_for(rsa), "host name mismatch"),
        "stranger": (made_by_openssl(crawl.folder, "stranger.tls.test"), "it is self-signed"),
    }
    own = (crawl.folder / "own.tls.test.pem").read_bytes()
    (crawl.folder / "ca.pem").write_bytes(authority.cert_pem.bytes() + own)

    def closing_without_notice(hit):
        hit.connection.sendall(
            b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<title>Page</title>"
        )
        return HANG_UP

    urls = {}
    for name, (context, _) in cases.items():
        dns.records[host := f"{name}.tls.test"] = ["127.0.0.1"]
        urls[name] = serve({"/": closing_without_notice}, tls=context).named(host) + "/"
    home = serve({"/": html(*urls.values())})
    pages = crawl(home.url, scope="web", settings={"CRAWL_CA_FILE": "ca.pem"}).pages()
    assert {name: (pages[url]["outcome"], pages[url]["error"]) for name, url in urls.items()} == {
        name: (
            {None: "ok", NO_ISSUER: "unverified"}.get(fault, "broken"),
            fault and f"certificate not trusted: {fault}",
        )
        for name, (_, fault) in cases.items()
    }


def test_http2_keeps_the_delay_and_the_connections_and_hosts_apart(crawl, dns):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(crawl.folder / "ca.pem")
    pem = authority.issue_cert("a.test", "b.test").private_key_and_cert_chain_pem
    pem.write_to_path(crawl.folder / "server.pem")
    dns.records.update({"a.test": ["127.0.0.1"], "b.test": ["127.0.0.1"]})
    server = crawl.launch(["node", HTTP2_SERVER, "server.pem"])
    port = int(server.stdout.readline())
    seeds = f"https://ann:secret@a.test:{port} https://b.test:{port}"
    crawl(seeds, delay=0.15, connections=2, sitemaps="false", settings={"CRAWL_CA_FILE": "ca.pem"})
    server.kill()
    hits = [json.loads(line) for line in server.stdout]
    assert list(crawl.field("outcome").values()) == ["ok"] * 10
    assert {(hit["name"], hit["host"], bool(hit["login"])) for hit in hits} == {
        ("a.test", f"a.test:{port}", True),
        ("b.test", f"b.test:{port}", False),
    }
    assert len({hit["connection"] for hit in hits}) < len(hits) / 2
    assert max(hit["open"] for hit in hits) <= 2
    # Node stamps a request when it gets to it, so one gap in two may look shorter than it was.
    gaps = sorted(later["time"] - earlier["time"] for earlier, later in pairwise(hits))
    assert gaps[2] >= 0.14
