"""Makes the browser's requests for it, through the same gate as every other request."""

from dataclasses import dataclass, field
from functools import partial

from scrapy import Request
from scrapy.http import HtmlResponse, Response

from crawlproj.browser.cache import PartCache
from crawlproj.fetch.tickets import Purpose, Ticket, request_with, turn_of
from crawlproj.middlewares.actions import ActionMiddleware
from crawlproj.runtime.refusals import FetchError, LeftOut, Postponed, Refused
from crawlproj.runtime.run import Run
from crawlproj.store.connection import Document
from crawlproj.web.responses import is_html
from crawlproj.web.urls import key_of, origin_of, path_and_query, resolve, split_credentials
from crawlproj.web.writes import is_analytics, is_any_visitors_write, write_rule

_CACHED_KINDS = ("Script", "Stylesheet", "Image", "Font")
PICTURE_KINDS = ("Image", "Font")
SENT_KINDS = (
    "Document",
    "Script",
    "Stylesheet",
    "XHR",
    "Fetch",
    "Preflight",
    "WebSocket",
    "Other",
)
_OWN_HEADERS = ("host", "content-length", "connection", "accept-encoding", "transfer-encoding")
_PURPOSES = {"Document": Purpose.NAVIGATION, "WebSocket": Purpose.SOCKET}
MAX_NOTES = 20


@dataclass
class Scene:
    """What a tab is doing, which decides what its requests may do, and what came of them."""

    origin: str
    address: str  # the page's own, which it may reach even if that is private
    document: Response | None = None  # already fetched, for the first navigation
    may_navigate: bool = False
    acting: bool = False  # since our first event in this document, requests may be of our making
    label: str = ""
    has_loaded: bool = False  # whether its first document, which the user named, was asked for
    owes_turn: bool = False
    status: int = 200
    blocked: list[Document] = field(default_factory=list)
    refused: list[Document] = field(default_factory=list)  # by robots.txt or the guard
    failed: list[Document] = field(default_factory=list)  # scripts and calls, perhaps only for now
    errors: list[Document] = field(default_factory=list)
    navigations: list[str] = field(default_factory=list)  # those that were not let through
    incomplete: bool = False
    unauthorised: bool = False
    unsent: set[Request] = field(default_factory=set)

    def begin_event(self, label: str = "") -> None:
        """`label` is the text of the control that is about to be worked."""
        self.blocked, self.errors, self.label = [], [], label
        self.acting = self.owes_turn = True

    def note(self, notes: list[Document], **note: str) -> None:
        note = {name: text[:1000].encode(errors="replace").decode() for name, text in note.items()}
        if note not in notes and len(notes) < MAX_NOTES:
            notes.append(note)


@dataclass
class Asked:
    """A request as the browser would have sent it."""

    kind: str
    method: str
    url: str
    headers: dict[str, str]
    body: bytes = b""
    is_main: bool = False
    held: bool = False  # set by the relay, for a write that it held back


class Relay:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._options = run.options
        self._actions = ActionMiddleware.from_crawler(run.crawler)
        self._cache = PartCache()

    def holds_back(self, scene: Scene, method: str, url: str, rule: str | None = None) -> bool:
        """Decide on a write, and list it."""
        rule, label = rule or f"the method is {method}", scene.label if scene.acting else None
        if is_any_visitors_write(method, label=label, logged_in=self._is_logged_in(scene, url)):
            self._actions.list_write(method, url, rule, sent=True)
            return False
        if not self._actions.holds_back(method, url, rule):
            return False
        scene.note(scene.blocked, method=method, url=key_of(url))
        return True

    def _is_logged_in(self, scene: Scene, url: str) -> bool:
        return self._actions.is_logged_in(url) or self._actions.is_logged_in(f"{scene.origin}/")

    def _write_rule(self, scene: Scene, asked: Asked) -> str | None:
        if asked.kind in _CACHED_KINDS and not path_and_query(asked.url)[1]:
            return None  # delete.js
        label = scene.label if scene.acting else None
        if asked.kind in ("Script", "Stylesheet", "WebSocket"):
            label = None  # a dialog's code is no more a write than the dialog is
        logged_in = (
            asked.kind not in _CACHED_KINDS
            and asked.kind != "WebSocket"
            and self._is_logged_in(scene, asked.url)
        )
        return write_rule(asked.method, asked.url, asked.body, label=label, logged_in=logged_in)

    async def answer(self, scene: Scene, asked: Asked) -> Response | None:
        """The response to give the browser, or None to abort the request."""
        if asked.is_main and scene.document:
            document, scene.document, scene.has_loaded = scene.document, None, True
            return document
        if (url := resolve(asked.url)) is None:
            return None
        asked.url = split_credentials(url)[0]
        if not self._is_wanted(scene, asked):
            return None
        if asked.kind not in _CACHED_KINDS or asked.method != "GET":
            return await self._send(scene, asked)
        send = partial(self._send, scene, asked)
        return await self._cache.get(scene.address, url, asked.headers, send)

    def _is_wanted(self, scene: Scene, asked: Asked) -> bool:
        if asked.is_main and not scene.may_navigate:
            scene.navigations.append(asked.url)
            return False
        if is_analytics(asked.method, asked.url):
            return False
        if asked.is_main and not scene.has_loaded:
            scene.has_loaded = True
            return True
        if asked.kind == "Ping":
            return scene.acting and not self.holds_back(scene, asked.method, asked.url)
        if not self._is_loaded(scene, asked):
            return False
        rule = self._write_rule(scene, asked)
        asked.held = rule is not None and self.holds_back(scene, asked.method, asked.url, rule)
        return not asked.held

    def _is_loaded(self, scene: Scene, asked: Asked) -> bool:
        if asked.kind == "Document":
            return asked.is_main or origin_of(asked.url) == scene.origin
        if any(name.lower() in ("purpose", "sec-purpose") for name in asked.headers):
            return False
        return asked.kind in SENT_KINDS or (
            self._options.screenshots and asked.kind in PICTURE_KINDS
        )

    async def _send(self, scene: Scene, asked: Asked) -> Response | None:
        navigates = asked.kind == "Document"
        ticket = Ticket(
            _PURPOSES.get(asked.kind, Purpose.SUBREQUEST),
            opened_address=scene.address,
            bound_address=scene.address if origin_of(asked.url) == scene.origin else None,
            page_origin=None if asked.is_main else scene.origin,
            takes_turn=navigates or scene.owes_turn,
            body_limit=self._limit_for_document if navigates else None,
        )
        meta = {"dont_merge_cookies": True}  # the tab has its cookies
        scene.owes_turn = False
        headers = {
            name.title(): value
            for name, value in asked.headers.items()
            if name.lower() not in _OWN_HEADERS
        }
        request = request_with(
            ticket, asked.url, meta, method=asked.method, headers=headers, body=asked.body
        )
        scene.unsent.add(request)
        try:
            response = await self._run.crawler.engine.download_async(request)
        except Refused as refusal:
            if refusal.skipped == "action":
                self.holds_back(scene, asked.method, asked.url, refusal.rule)
            else:
                scene.note(scene.refused, url=key_of(asked.url), reason=refusal.skipped)
            return None
        except LeftOut, Postponed, RuntimeError:  # the last is Scrapy's, once it is closing
            return None
        except FetchError as error:
            self._note_failure(scene, asked, error.reason, passing=True)
            return None
        finally:
            scene.unsent.discard(request)
        if response.status >= 400:
            self._note_failure(
                scene,
                asked,
                str(response.status),
                passing=response.status >= 500 or response.status == 429,
            )
            scene.unauthorised |= response.status == 401
        if asked.is_main and not 300 <= response.status < 400:
            if response.status == 204 or not isinstance(response, HtmlResponse):
                return None  # a download
            scene.origin, scene.status = origin_of(asked.url), response.status
            scene.address = turn_of(request).address.ip
        return response

    def _limit_for_document(self, media: str | None, start: bytes) -> int:
        return self._run.config.max_bytes if is_html(media, start) else 0

    def _note_failure(self, scene: Scene, asked: Asked, outcome: str, *, passing: bool) -> None:
        scene.note(
            scene.errors, kind="request", message=f"{asked.method} {key_of(asked.url)}: {outcome}"
        )
        if passing and asked.kind in ("Script", "XHR", "Fetch", "Preflight"):
            scene.note(scene.failed, url=key_of(asked.url), reason=outcome)
        scene.incomplete |= passing and origin_of(asked.url) == scene.origin
