"""What a harvest collects, read from TOML and checked once."""

import json
import os
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from importlib.resources import files
from typing import Any

from crawlproj.config.parsers import choice, css_selector, hint_for, media_types, pattern
from crawlproj.config.validators import VALIDATORS
from crawlproj.web.responses import matches_type
from crawlproj.web.text import decode_plain
from crawlproj.web.urls import extension_of

# With its URLs and references, a document of this size stays below MongoDB's 16 MB.
LARGEST_DOCUMENT = 4_000_000
_LARGEST_PROFILE = 100_000
_BUILT_IN = files("crawlproj.config").joinpath("profiles")
_NEVER_TEXT = (
    "7z apk avi avif bmp bz2 class css deb dll dmg doc docx eot epub exe flac gif gz ico iso jar "
    "jpeg jpg mkv mov mp3 mp4 msi odt ogg otf pdf png ppt pptx ps rar rpm svg tar tgz tif tiff "
    "ttf war wasm wav webm webp woff woff2 xar xls xlsx xz zip zst"
)
_CODE_BLOCKS = ("pre", "code", "table.highlight", ".syntaxhighlighter table", "div.code")


def _text(check: Callable[[str], object]) -> Callable[[object], str]:
    def parse(value: object) -> str:
        if not isinstance(value, str) or not value.strip():
            raise ValueError(f"expected some text in quotes, not {value!r}")
        try:
            result = check(value)
        except ValueError as error:
            raise ValueError(f"{value!r}: {error}") from None
        return result if isinstance(result, str) else value

    return parse


def _texts(check: Callable[[str], object]) -> Callable[[object], tuple[str, ...]]:
    def parse(value: object) -> tuple[str, ...]:
        if not isinstance(value, list):
            raise ValueError('expected a list such as ["a", "b"]')
        return tuple(dict.fromkeys(map(_text(check), value)))

    return parse


def _number(most: int) -> Callable[[object], int]:
    def parse(value: object) -> int:
        if type(value) is not int or not 1 <= value <= most:
            raise ValueError(f"expected a whole number from 1 to {most}")
        return value

    return parse


def _extension(text: str) -> str:
    if not re.fullmatch(r"\.?[A-Za-z0-9_+-]{1,16}", text):
        raise ValueError("an extension has up to 16 letters and digits")
    return text.lower().removeprefix(".")


def _media_type(text: str) -> str:
    first, *others = media_types(text) or ("",)
    if others or not first:
        raise ValueError("expected one MIME type in each pair of quotes")
    return first


def _key(default: Any, parse: Callable[[object], object]) -> Any:
    return field(default=default, metadata={"parse": parse})


@dataclass(frozen=True)
class Profile:
    """One field per key; docs/harvesting.md says what each means."""

    # A built-in name, or all the keys as JSON: what gives this profile on any machine.
    portable: str
    extensions: tuple[str, ...] = _key((), _texts(_extension))
    types: tuple[str, ...] = _key((), _texts(_media_type))
    deny_extensions: tuple[str, ...] = _key(tuple(_NEVER_TEXT.split()), _texts(_extension))
    keywords: tuple[str, ...] = _key((), _texts(str.strip))
    patterns: tuple[str, ...] = _key((), _texts(pattern))
    min_matches: int = _key(1, _number(100))
    topics: tuple[str, ...] = _key((), _texts(str.lower))
    selectors: tuple[str, ...] = _key(_CODE_BLOCKS, _texts(css_selector))
    max_bytes: int = _key(1_000_000, _number(LARGEST_DOCUMENT))
    validator: str | None = _key(None, _text(choice(*VALIDATORS)))

    @property
    def fingerprint(self) -> str:
        """The same for two profiles unless there are `changes` between them."""
        values = (getattr(self, key) for key in _PARSERS)
        return repr([sorted(value) if isinstance(value, tuple) else value for value in values])

    @property
    def never_downloaded(self) -> set[str]:
        return set(self.deny_extensions) - set(self.extensions)

    def names_a_file(self, url: str, media: str | None = None) -> bool:
        return extension_of(url) in self.extensions or bool(
            media and matches_type(media, self.types)
        )

    def changes(self, other: Profile) -> list[str]:
        """How the other profile departs from this one, key by key."""
        found = []
        for key in _PARSERS:
            was, now = getattr(self, key), getattr(other, key)
            if not isinstance(was, tuple):
                found += [f"{key} was {was!r}, not {now!r}"] if was != now else []
            elif added := [item for item in now if item not in was]:
                found.append(f"{key} did not have {added[0]!r}")
            elif removed := [item for item in was if item not in now]:
                found.append(f"{key} also had {removed[0]!r}")
        return found


_PARSERS = {each.name: each.metadata["parse"] for each in fields(Profile) if each.metadata}


def built_in_names() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in _BUILT_IN.iterdir())


def load_profile(source: str) -> Profile:
    """From a built-in name, a TOML file's path or `Profile.portable`. Raises ValueError."""
    if source in built_in_names():
        return _checked(_from_toml(_BUILT_IN.joinpath(f"{source}.toml").read_bytes()), source)
    return _checked(json.loads(source) if source.startswith('{"') else _from_toml(_read(source)))


def _read(path: str) -> bytes:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            content = file.read(_LARGEST_PROFILE + 1)
    except OSError as error:
        names = ", ".join(built_in_names())
        raise ValueError(f"not built in ({names}), nor a readable file: {error.strerror}") from None
    if len(content) > _LARGEST_PROFILE:
        raise ValueError(f"a profile has at most {_LARGEST_PROFILE:,} bytes")
    return content


def _from_toml(content: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(decode_plain(content))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"not TOML: {error}") from None


def _checked(table: dict[str, Any], name: str | None = None) -> Profile:
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key not in _PARSERS:
            raise ValueError(f"unknown key {key!r}: {hint_for(key, _PARSERS)}")
        try:
            values[key] = _PARSERS[key](value)
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None
    profile = Profile(name or json.dumps(values, sort_keys=True), **values)
    signs = len(profile.keywords) + len(profile.patterns)
    if not (signs or profile.extensions or profile.types):
        raise ValueError("nothing would match: give extensions, types, keywords or patterns")
    if 0 < signs < profile.min_matches:
        raise ValueError(f"min_matches: there are only {signs} keywords and patterns")
    return profile


def profile_of(meta: dict[str, Any]) -> Profile | None:
    """The profile of a stored crawl, if it is a harvest."""
    portable = meta["options"].get("profile")
    return load_profile(portable) if portable else None
