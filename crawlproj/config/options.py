"""The spiders' arguments, checked once into one typed object."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from crawlproj.config.arguments import Arguments, arguments_of
from crawlproj.config.parsers import hint_for
from crawlproj.errors import UsageError
from crawlproj.web.urls import hostname_of

# What a crawl is about. Other values would mix two different graphs in one database.
DEFINING = (
    "profile",
    "scope",
    "allow",
    "deny",
    "extensions",
    "deny_extensions",
    "types",
    "deny_types",
    "ignore_params",
)


@dataclass
class Options(Arguments):
    spider: str
    kind: str
    given: dict[str, str]  # the arguments as typed, without `seeds` and `crawl`
    implied: frozenset[str] = frozenset()  # those of them that only a project's settings gave

    @classmethod
    def parse(cls, spider: str, kind: str, arguments: Mapping[str, object]) -> Options:
        typed = {name: str(value) for name, value in arguments.items()}
        given = {name: text for name, text in typed.items() if name not in ("seeds", "crawl")}
        for name in given.keys() & {"storage_state", "inputs"}:  # for workers in other folders
            given[name] = given[name] and str(Path(given[name]).expanduser().absolute())
        options = cls(spider, kind, given)
        options._set(dict(sorted(typed.items(), key=lambda item: item[0] == "seeds")))
        if options.profile:
            given["profile"] = options.profile.portable
        elif kind == "harvest" and (options.seeds or "profile" in given):
            raise UsageError("profile: give -a profile=xquery, or the path of a TOML file")
        if options.order == "best" and kind != "harvest":
            raise UsageError("order='best': only harvest has it; expected one of breadth, depth")
        if not options.crawl:
            options.crawl = options._default_name()
        return options

    @classmethod
    def names(cls, kind: str) -> dict[str, Callable[[str], object]]:
        """The arguments that a kind of spider takes, each with its parser."""
        return {name: argument.parse for name, argument in arguments_of(kind).items()}

    def _set(self, arguments: Mapping[str, str]) -> None:
        parsers = self.names(self.kind)
        for name, text in arguments.items():
            if name not in parsers:
                raise UsageError(f"unknown argument {name!r}: {hint_for(name, parsers)}")
            try:
                setattr(self, name, parsers[name](text) if text else getattr(Options, name))
            except ValueError as error:
                shown = "" if name == "seeds" else f"={text!r}"
                raise UsageError(f"{name}{shown}: {error}") from None
        if self.profile:
            self.deny_extensions = tuple({*self.deny_extensions, *self.profile.never_downloaded})

    def _default_name(self) -> str:
        if self.seeds is None:
            raise UsageError("seeds: give -a seeds=URL or a seed file, or -a crawl=NAME to resume")
        defining = [f"{name}={self._defining(name)}" for name in DEFINING if getattr(self, name)]
        digest = sha256("\n".join([self.spider, self.seeds.digest, *defining]).encode())
        host = re.sub(r"[^a-z0-9]+", "-", hostname_of(self.seeds.first)).strip("-")
        return f"{host[:50]}-{digest.hexdigest()[:8]}"

    def _defining(self, name: str) -> str:
        value = getattr(self, name) or ""
        if name == "profile" and self.profile:
            return self.profile.fingerprint
        return (
            ",".join(sorted(value))
            if isinstance(value, tuple)
            else getattr(value, "pattern", value)
        )

    def reconcile(self, spider: str, stored: Mapping[str, str]) -> None:
        """Meet an existing crawl: take its options when joining, and refuse to redefine it."""
        before = Options(spider, self.kind, dict(stored))
        if spider == self.spider:
            before._set({name: text for name, text in stored.items() if name in DEFINING})
            if self.seeds is None:
                typed = self.given.keys() - self.implied
                kept = {name: text for name, text in stored.items() if name not in typed}
                self._set(kept)
                self.given = {**self.given, **kept}
        if before.profile and self.profile and (changes := before.profile.changes(self.profile)):
            raise UsageError(
                f"crawl {self.crawl} was made with another profile ({'; '.join(changes)}): "
                "use the same one, or another -a crawl=NAME"
            )
        for name in ("spider", *DEFINING):
            was, now = before._defining(name), self._defining(name)
            if was != now:
                raise UsageError(
                    f"crawl {self.crawl} was made with {name}={was!r}, not {now!r}: "
                    "use the same value, or another -a crawl=NAME"
                )
