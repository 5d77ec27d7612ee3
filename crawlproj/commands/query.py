from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from crawlproj.analysis.presenter import Presenter, add_answer_options
from crawlproj.analysis.questions import QUESTIONS, ask, question_named
from crawlproj.cli.command import StoreCommand
from crawlproj.errors import UsageError

if TYPE_CHECKING:
    from crawlproj.store.connection import Connection


class Command(StoreCommand):
    """Answer a question about a crawl"""

    usage = "CRAWL QUESTION [URL|WORDS|CHECKS|FROM] [TO]"

    def long_desc(self) -> str:
        questions = (
            f"{' '.join((name, *question.arguments))}: {question.meaning}."
            for name, question in QUESTIONS.items()
        )
        return f"{self.short_desc()}. {' '.join(questions)}"

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        add_answer_options(parser)
        parser.add_argument(
            "--by-page", action="store_true", help="group links by the page that holds them"
        )

    def run(self, args: list[str], opts: Namespace) -> None:
        words = args[2:]
        if args[1:2] in (["search"], ["audit"]) and not any(w.startswith("--") for w in words):
            args = [*args[:2], " ".join(words)] if words else args
        super().run(args, opts)

    async def work(self, connection: Connection, args: list[str], opts: Namespace) -> None:
        from crawlproj.analysis.questions.by_page import by_page
        from crawlproj.analysis.subject import Subject
        from crawlproj.store.outcomes import why_incomplete

        question = question_named(args[1])
        if opts.by_page and not question.has_referrers:
            raise UsageError("--by-page needs a question about links, such as broken")
        presenter = Presenter(opts, question.key, question.limit)
        subject = await Subject.find(connection, args[0])
        answer = await ask(subject, *args[1:], limit=0 if opts.by_page else presenter.rows_needed)
        missing = [*why_incomplete(subject.meta), *answer.gaps]
        answer = await presenter.without_known(answer, subject)
        if opts.by_page:
            answer = by_page(answer)
        self.exitcode = presenter.show(args[1], answer, missing)
