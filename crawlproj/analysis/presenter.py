"""The options that `query` and `diff` share: an answer's form, and the exit status."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from crawlproj.display.terminal import print_json, say
from crawlproj.errors import UsageError

if TYPE_CHECKING:
    from crawlproj.analysis.questions.answer import Answer
    from crawlproj.analysis.subject import Subject

_FOUND, _INCOMPLETE = 1, 3  # exit statuses


def add_answer_options(parser: ArgumentParser) -> None:
    parser.add_argument("--csv", action="store_true", help="print CSV")
    parser.add_argument("--junit", action="store_true", help="print JUnit XML")
    parser.add_argument("--limit", metavar="N", help="most rows, or 0 for all")
    parser.add_argument(
        "--baseline", metavar="FILE", help="leave out the rows of this earlier --json answer"
    )
    parser.add_argument(
        "--fail",
        action="store_true",
        help="exit with 1 if there is a row, else with 3 if the crawl is incomplete",
    )
    parser.add_argument("--partial", action="store_true", help="accept an incomplete crawl")


class Presenter:
    """Made before the question is asked, so that a wrong option is refused at once."""

    def __init__(self, opts: Namespace, key: Sequence[str], usual_limit: int) -> None:
        from crawlproj.analysis.baseline import Baseline

        if opts.json + opts.csv + opts.junit > 1:
            raise UsageError("give only one of --json, --csv and --junit")
        if opts.limit is not None and not (opts.limit.isdecimal() and len(opts.limit) < 10):
            raise UsageError("--limit takes a number of rows, or 0 for all")
        self._opts = opts
        self._key = key
        self._baseline = None if opts.baseline is None else Baseline(opts.baseline, key)
        self.limit = int(opts.limit) if opts.limit else 0 if opts.junit else usual_limit

    @property
    def rows_needed(self) -> int:
        """A new row may come after any number of known ones."""
        return 0 if self._baseline else self.limit

    async def without_known(self, answer: Answer, subject: Subject) -> Answer:
        if self._baseline is None:
            return answer
        return self._baseline.subtract_from(answer, await subject.findings.own_hosts())

    def show(self, name: str, answer: Answer, missing: Sequence[str]) -> int:
        """Print the answer, and what it lacks. Returns the exit status."""
        from crawlproj.analysis.junit import junit

        opts = self._opts
        answer.rows = answer.rows[: self.limit or None]
        if opts.json:
            print_json(answer.rows)
        elif opts.junit:
            sys.stdout.buffer.write(junit(name, answer, self._key, missing, partial=opts.partial))
        elif opts.csv:
            answer.print_csv()
        elif answer.rows:
            answer.print_table()
        else:
            say("None found in the part that was crawled." if missing else "None found.")
        sys.stdout.flush()  # so that the notes come last where both streams go to one log
        for note in answer.notes:
            say(note)
        if left_out := answer.left_out():
            say(f"{left_out} --limit 0 shows all.")
        status = _FOUND if answer.total else _INCOMPLETE if missing and not opts.partial else 0
        if missing:
            remedy = " --partial accepts that." if opts.fail and status == _INCOMPLETE else ""
            say(f"The crawl is incomplete: {'; '.join(missing)}.{remedy}")
        return status if opts.fail else 0
