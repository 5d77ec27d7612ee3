"""Decides which candidates are documents, with a process of its own for the validator."""

from cachetools import LRUCache

from crawlproj.config.profile import Profile
from crawlproj.config.validators import VALIDATORS, Verdict
from crawlproj.harvest.candidates import Candidate
from crawlproj.reading.sandbox import Sandbox, TooCostly
from crawlproj.runtime.run import Run
from crawlproj.runtime.scrapy_internals import wake_engine
from crawlproj.store.documents import BLOCK, FILE
from crawlproj.store.ids import guid

_SECONDS = 10  # of processor time for one candidate
_MAX_WAITING_BYTES = 4 * 1024 * 1024
_MAX_WAITING_PAGES = 256
_REMEMBERED_BYTES = 8 * 1024 * 1024
_TOO_COSTLY = {"message": "too costly to validate", "line": 1, "column": 1}


def _size(verdict: Verdict) -> int:
    return min(_REMEMBERED_BYTES, 500 + sum(100 + len(uri) for uri in verdict.references or ()))


class Judge:
    def __init__(self, run: Run, profile: Profile) -> None:
        self._run = run
        self._validate = VALIDATORS[profile.validator] if profile.validator else None
        self._sandbox = Sandbox(run.config.parse_bytes)
        self._waiting_pages = 0
        self._verdicts: LRUCache[bytes, Verdict] = LRUCache(_REMEMBERED_BYTES, _size)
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
        accepted = []
        for candidate in candidates:  # one at a time, so that other pages get turns in between
            verdict = await self._verdict(candidate.text)
            if self._is_document(candidate, verdict):
                accepted.append((candidate, verdict))
                if candidate.kind != BLOCK:
                    break  # what looked like its code blocks is part of it
        return accepted

    async def _verdict(self, text: str) -> Verdict:
        if self._validate is None:
            return Verdict()
        key = guid(text)
        if (verdict := self._verdicts.get(key)) is None:
            try:
                verdict = await self._sandbox.call(_SECONDS, self._validate, text)
            except TooCostly:
                verdict = Verdict(valid=False, error=_TOO_COSTLY)
            self._verdicts[key] = verdict
        return verdict

    def _is_document(self, candidate: Candidate, verdict: Verdict) -> bool:
        if candidate.needs_proof:
            return bool(self._validate) and verdict.valid and not verdict.ambiguous
        return not (verdict.trivial if candidate.kind == FILE else verdict.ambiguous)

    def close(self) -> None:
        self._sandbox.close()
