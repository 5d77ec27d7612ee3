"""Puts a seed's tokens back into what is sent to their origin, and hides them in what returns."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from scrapy import Request
from scrapy.http import Headers, Response

from crawlproj.errors import CrawlError
from crawlproj.runtime.refusals import Postponed
from crawlproj.runtime.run import Run
from crawlproj.web.tokens import STAND_IN, Tokens
from crawlproj.web.urls import origin_of

Download = Callable[[Request], Coroutine[Any, Any, Response]]


def with_tokens(run: Run, download: Download) -> Download:
    """A crawl whose seeds have no token gets `download` itself."""
    seeds = run.options.seeds
    tokens = seeds.tokens if seeds else Tokens()
    for url in run.config.seed_tokens:
        tokens.hide_in_seed(url)
    if tokens:
        return partial(_exchange, tokens, download)
    return download if seeds else partial(_unless_token_is_missing, run, download)


async def _exchange(tokens: Tokens, download: Download, request: Request) -> Response:
    origin = origin_of(request.url)
    if not tokens.covers(origin):
        return await download(request)
    reveal, hide = partial(tokens.reveal, origin), partial(tokens.hide, request.url)
    sent = request.replace(
        url=origin + reveal(request.url.removeprefix(origin).encode()).decode(),
        headers=_changed(request.headers, reveal),
        body=reveal(request.body),
    )
    response = await download(sent)
    request.meta.update(sent.meta)  # such as the latency
    return type(response)(
        request.url,
        status=response.status,
        headers=_changed(response.headers, hide),
        body=hide(response.body),
        flags=response.flags,
    )


def _changed(headers: Headers, change: Callable[[bytes], bytes]) -> Headers:
    return Headers({name: [change(value) for value in values] for name, values in headers.items()})


async def _unless_token_is_missing(run: Run, download: Download, request: Request) -> Response:
    """Sending the stand-in would store the site's refusal as what the page is."""
    if "=hidden-" in request.url and STAND_IN.search(request.url.encode()):
        run.abort(
            CrawlError(
                "a seed of this crawl has a token, which is never stored: "
                "give -a seeds again, or put that seed into CRAWL_SEED_TOKENS"
            )
        )
        raise Postponed
    return await download(request)
