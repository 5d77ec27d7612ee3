"""Responses as Scrapy's own handlers give them, which is what a user's callbacks expect."""

from scrapy.http import Response
from scrapy.responsetypes import responsetypes

from crawlproj.runtime.refusals import FetchError, Trouble


def as_in_stock_scrapy(response: Response, incomplete: dict[str, Trouble]) -> Response:
    """The class follows the content type, and a body with a flag of `incomplete` is a failure."""
    for flag in incomplete.keys() & response.flags:
        raise FetchError(f"the body was {flag}", incomplete[flag])
    kind = responsetypes.from_args(response.headers, response.url, body=response.body)
    return response.replace(cls=kind)
