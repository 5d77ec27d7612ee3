"""Decides which candidates are documents, with a process of its own for the validator."""

from crawlproj.harvest.candidates import Candidate
from crawlproj.harvest.profile import Profile
from crawlproj.harvest.validators import VALIDATORS, Verdict
from crawlproj.run import Run
from crawlproj.sandbox import Sandbox, TooCostly
from crawlproj.scrapy_internals import wake_engine
from crawlproj.store.documents import FILE

_SECONDS = 10  # of processor time for one candidate
_MAX_WAITING_BYTES = 4 * 1024 * 1024
_MAX_WAITING_PAGES = 256
_TOO_COSTLY = {"message": "too costly to validate", "line": 1, "column": 1}


class Judge:
    def __init__(self, run: Run, profile: Profile) -> None:
        self._run = run
        self._validate = VALIDATORS[profile.validator] if profile.validator else None
        self._sandbox = Sandbox(run.config.parse_bytes)
        self._waiting_pages = 0
        # While a validator loads, only the pages without candidates would lead anywhere.
        self._warming = run.start_task(self._warm_up())
        self._warming.add_done_callback(lambda _: wake_engine(run.crawler))

    async def _warm_up(self) -> None:
        await self._verdict("")

    @property
    def is_saturated(self) -> bool:
        return (
            not self._warming.done()
            or self._waiting_pages > _MAX_WAITING_PAGES
            or self._sandbox.waiting_bytes > _MAX_WAITING_BYTES
        )

    async def accepted(self, candidates: list[Candidate]) -> list[tuple[Candidate, Verdict]]:
        """Those worth keeping, valid or not. Raises Postponed if the run stops first."""
        if not candidates:
            return []
        self._waiting_pages += 1
        try:
            return await self._run.unless_stopping(self._accepted(candidates))
        finally:
            self._waiting_pages -= 1

    async def _accepted(self, candidates: list[Candidate]) -> list[tuple[Candidate, Verdict]]:
        # One at a time, so that other pages get their turns in between.
        judged = [(each, await self._verdict(each.text)) for each in candidates]
        return [pair for pair in judged if self._is_document(*pair)]

    async def _verdict(self, text: str) -> Verdict:
        if self._validate is None:
            return Verdict()
        try:
            return await self._sandbox.call(_SECONDS, self._validate, text)
        except TooCostly:
            return Verdict(valid=False, error=_TOO_COSTLY)

    def _is_document(self, candidate: Candidate, verdict: Verdict) -> bool:
        if candidate.needs_proof:
            return bool(self._validate) and verdict.valid and not verdict.trivial
        return not verdict.trivial or (candidate.kind == FILE and candidate.matches)

    def close(self) -> None:
        self._sandbox.close()
