"""Another Scrapy project, as `scrapy startproject` makes it."""

import re

from scrapy.commands.startproject import Command
from scrapy.settings import Settings

from benchmarks.harness import ROOT


def start_project(crawl, files):
    """Adds to the generated files where they exist, as a user would."""
    command = Command()
    command.settings = Settings()
    command.run(["myproject", str(crawl.folder)], None)
    for name, code in files.items():
        with (crawl.folder / name).open("a") as file:
            file.write(f"\n{code}")
    crawl.env.update(SCRAPY_SETTINGS_MODULE="myproject.settings", PYTHONPATH=f"{ROOT}:.")


def examples_under(heading):
    """The files that a section of docs/extending.md shows."""
    section = (ROOT / "docs/extending.md").read_text().split(f"## {heading}")[1].split("\n## ")[0]
    return dict(re.findall(r"```python\n# (\S+)\n(.*?)```", section, re.DOTALL))
