from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from crawlproj.analysis.questions import QUESTIONS, ask
from crawlproj.cli.command import StoreCommand
from crawlproj.display.terminal import print_json, say
from crawlproj.errors import UsageError

if TYPE_CHECKING:
    from crawlproj.store.connection import Connection

_INCOMPLETE = 3  # an exit status


class Command(StoreCommand):
    """Answer a question about a crawl"""

    usage = "CRAWL QUESTION [URL|FROM] [TO]"

    def long_desc(self) -> str:
        questions = (
            f"{' '.join((name, *question.arguments))}: {question.meaning}."
            for name, question in QUESTIONS.items()
        )
        return f"{self.short_desc()}. {' '.join(questions)}"

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--csv", action="store_true", help="print CSV")
        parser.add_argument("--limit", metavar="N", help="most rows, or 0 for all")
        parser.add_argument(
            "--fail",
            action="store_true",
            help="exit with 1 if there is a row, else with 3 if the crawl is incomplete",
        )
        parser.add_argument("--partial", action="store_true", help="accept an incomplete crawl")

    async def work(self, connection: Connection, args: list[str], opts: Namespace) -> None:
        from crawlproj.analysis.subject import Subject
        from crawlproj.store.outcomes import why_incomplete

        if opts.json and opts.csv:
            raise UsageError("give either --json or --csv")
        if opts.limit is not None and not (opts.limit.isdecimal() and len(opts.limit) < 10):
            raise UsageError("--limit takes a number of rows, or 0 for all")
        subject = await Subject.find(connection, args[0])
        answer = await ask(subject, *args[1:], limit=opts.limit and int(opts.limit))
        missing = why_incomplete(subject.meta)
        if opts.fail and answer.total:
            self.exitcode = 1
        elif opts.fail and missing and not opts.partial:
            self.exitcode = _INCOMPLETE
        if opts.json:
            print_json(answer.rows)
        elif opts.csv:
            answer.print_csv()
        elif answer.rows:
            answer.print_table()
        else:
            say("None found in the part that was crawled." if missing else "None found.")
        if note := answer.left_out():
            say(f"{note} --limit 0 shows all.")
        if missing:
            remedy = " --partial accepts that." if self.exitcode == _INCOMPLETE else ""
            say(f"The crawl is incomplete: {'; '.join(missing)}.{remedy}")
