from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from crawlproj.analysis.presenter import Presenter, add_answer_options
from crawlproj.analysis.questions import USUAL_LIMIT
from crawlproj.cli.command import StoreCommand

if TYPE_CHECKING:
    from crawlproj.store.connection import Connection


class Command(StoreCommand):
    """Compare two crawls of a site, whose origins may differ"""

    usage = "BEFORE AFTER"

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        add_answer_options(parser)

    async def work(self, connection: Connection, args: list[str], opts: Namespace) -> None:
        from crawlproj.analysis.comparison import compare
        from crawlproj.analysis.subject import Subject
        from crawlproj.store.outcomes import why_incomplete

        presenter = Presenter(opts, ("change", "path"), USUAL_LIMIT)
        before, after = [await Subject.find(connection, name) for name in args]
        answer = await compare(before, after, presenter.rows_needed)
        missing = [
            f"in {subject.store.name}, {reason}"
            for subject in (before, after)
            for reason in why_incomplete(subject.meta)
        ]
        answer = await presenter.without_known(answer, after)
        self.exitcode = presenter.show("diff", answer, missing)
