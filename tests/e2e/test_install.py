"""The wheel, which must work without the checkout."""

import subprocess
import sys
import zipfile

from benchmarks.clusters import copy_of_checkout
from benchmarks.harness import ROOT, crawl_command, outside_project
from tests.support.servers import html


def test_the_wheel_has_every_file_and_crawls_from_an_empty_folder(crawl, serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    checkout = copy_of_checkout(folder / "checkout")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder]
    subprocess.run(build, cwd=checkout, check=True, capture_output=True)
    (wheel,) = folder.glob("*.whl")
    sources = {
        f"{prefix}{file.relative_to(ROOT)}"
        for top, prefix in (("crawlproj", ""), ("spiders", "crawlproj/"), ("pipelines", "crawlproj/"))
        for file in (ROOT / top).rglob("*.*")
        if "__pycache__" not in file.parts
    }  # fmt: skip
    assert sources - set(zipfile.ZipFile(wheel).namelist()) == set()

    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", wheel]
    subprocess.run([*install, "--target", folder / "site"], check=True, capture_output=True)
    crawl.env = {**outside_project(crawl.env), "PYTHONPATH": str(folder / "site")}
    program, server = (folder / "site/bin/crawlproj", "crawl"), serve({"/": html("/a")})
    crawl.finish(crawl.launch(crawl_command(program=program, seeds=server.url, crawl=crawl.name)))
    assert crawl.field("status", server.url) == {"/": 200, "/a": 404}
