"""What each of Scrapy's own settings means to our spiders. None is ignored in silence."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from scrapy import exceptions
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings

from crawlproj.errors import UsageError

# These work as in Scrapy, or as docs/arguments.md says.
HONOURED = """
    ADDONS ASYNCIO_EVENT_LOOP AWS_* BOT_NAME CLOSESPIDER_* COMMANDS_MODULE CONCURRENT_REQUESTS
    CONCURRENT_REQUESTS_PER_DOMAIN COOKIES_ENABLED DEFAULT_DROPITEM_LOG_LEVEL DEFAULT_ITEM_CLASS
    DEFAULT_REQUEST_HEADERS DEPTH_LIMIT DOWNLOADER_MIDDLEWARES* DOWNLOAD_DELAY DOWNLOAD_HANDLERS*
    DOWNLOAD_MAXSIZE DOWNLOAD_TIMEOUT DUPEFILTER_* EDITOR EXTENSIONS* FEED* FILES_STORE*
    FORCE_CRAWLER_PROCESS FTP_* GCS_PROJECT_ID HTTPERROR_* IMAGES_STORE* ITEM_PIPELINES* LOG* MAIL_*
    MEDIA_* MEMUSAGE_* NEWSPIDER_MODULE PERIODIC_LOG_* REACTOR_THREADPOOL_MAXSIZE
    REDIRECT_MAX_TIMES REDIRECT_PRIORITY_ADJUST REQUEST_FINGERPRINTER_CLASS RETRY_ENABLED
    RETRY_GIVE_UP_LOG_LEVEL RETRY_PRIORITY_ADJUST RETRY_TIMES ROBOTSTXT_OBEY ROBOTSTXT_USER_AGENT
    SPIDER_* STATSMAILER_RCPTS STATS_* TEMPLATES_DIR TWISTED_REACTOR* UPLOAD_TIMEOUT
    URLLENGTH_LIMIT USER_AGENT WARN_ON_GENERATOR_RETURN_VALUE
""".split()  # noqa: SIM905 (a paragraph reads better than sixty lines)

# These end the run at once if they differ from Scrapy's default, with what to use instead.
REFUSED = {
    "AUTOTHROTTLE_ENABLED": "a host that slows down gets longer gaps anyway; set -a delay",
    "COMPRESSION_ENABLED": "set Accept-Encoding in DEFAULT_REQUEST_HEADERS",
    "DEPTH_PRIORITY": "use -a order",
    "DOWNLOAD_BIND_ADDRESS": "use CRAWL_PROXY",
    "DOWNLOAD_SLOTS": "use -a delay and -a connections, which hold for each IP address",
    "DOWNLOAD_TLS_MAX_VERSION": "TLS is spoken as a browser does",
    "DOWNLOAD_TLS_MIN_VERSION": "TLS is spoken as a browser does",
    "DOWNLOADER_CLIENTCONTEXTFACTORY": "use CRAWL_CA_FILE",
    "HTTPAUTH_USER": "use CRAWL_AUTH",
    "HTTPAUTH_PASS": "use CRAWL_AUTH",
    "HTTPCACHE_ENABLED": "a later pass asks only for what changed, and -a bodies=true keeps bodies",
    "JOBDIR": "a crawl is resumed from MongoDB by the same command, or by -a crawl=NAME",
    "METAREFRESH_ENABLED": "a refresh is stored as a link; keep its target out with -a deny",
    "REDIRECT_ENABLED": "each hop is stored as a page; set REDIRECT_MAX_TIMES=0",
    "RETRY_HTTP_CODES": "408, 429 and passing 5xx are tried again; set RETRY_TIMES",
    "ROBOTSTXT_PARSER": "robots.txt is read by RFC 9309; see -a robots",
    "STICKY_META_KEYS": "the frontier keeps no meta; use a seed's label",
}
# Our spiders are these components.
_OURS = ("SCHEDULER", "DOWNLOADER", "ITEM_PROCESSOR")

# These tune what our spiders do not have, or do not let be switched off.
WITHOUT_MEANING = """
    AUTOTHROTTLE_* COMPRESSION_MAX_ENCODINGS CONCURRENT_CONNECTIONS_PER_HANDLER CONCURRENT_ITEMS
    CONNECTION_KEEPALIVE_TIMEOUT COOKIES_DEBUG CRAWLSPIDER_FOLLOW_LINKS DEPTH_STATS_VERBOSE DNS*
    DOWNLOADER_CLIENT_TLS_* DOWNLOADER_MIDDLEWARE_RESPONSE_EXCEPTIONS DOWNLOADER_STATS
    DOWNLOAD_DELAY_JITTER DOWNLOAD_FAIL_ON_DATALOSS DOWNLOAD_VERIFY_CERTIFICATES DOWNLOAD_WARNSIZE
    EVENT_LOOP_LAG_THRESHOLD HTTP2_MAX_FRAME_SIZE HTTPAUTH_DOMAIN HTTPCACHE_* HTTPPROXY_*
    HTTPX_HTTP2_ENABLED JOBDIR_SYNC_EVERY JSONVALIDATION_ENABLED MEMDEBUG_ENABLED METAREFRESH_*
    RANDOMIZE_DOWNLOAD_DELAY REDIRECT_HTTP_CODES REFERER_ENABLED REFERRER_* REMOTE_CONTROL_*
    RESPONSE_* RETRY_EXCEPTIONS SCHEDULER_* SCRAPER_SLOT_MAX_ACTIVE_SIZE TELNETCONSOLE_*
    TWISTED_DNS_RESOLVER
""".split()  # noqa: SIM905


class SettingRefused(UsageError, exceptions.UsageError):
    """Scrapy's own commands end with status 2 for this too."""

    def __init__(self, name: str, remedy: str) -> None:
        exceptions.UsageError.__init__(self, f"{name} is not supported: {remedy}", print_help=False)


def is_accounted_for(name: str) -> bool:
    patterns = (*HONOURED, *REFUSED, *_OURS, *WITHOUT_MEANING)
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def is_set(settings: BaseSettings, name: str) -> bool:
    """Whether the user gave a setting, even if only its default."""
    return (settings.getpriority(name) or 0) > SETTINGS_PRIORITIES["addon"]


def refuse_unsupported(settings: BaseSettings, ours: Mapping[str, object], pipeline: str) -> None:
    for name, remedy in REFUSED.items():
        default = getattr(default_settings, name)
        value = settings.getbool(name) if isinstance(default, bool) else settings[name]
        if is_set(settings, name) and (value or default) and str(value) != str(default):
            raise SettingRefused(name, remedy)
    for name in _OURS:
        if settings[name] != ours[name]:
            raise SettingRefused(name, "this spider has its own; the add-on works with any")
    if settings.getwithbase("ITEM_PIPELINES")[pipeline] is None:
        raise SettingRefused("ITEM_PIPELINES without ours", "a crawl is resumed from its pages")


def arguments_from(settings: BaseSettings, below: str | None = None) -> dict[str, str]:
    """The arguments that Scrapy's settings stand for, or only those set `below` a priority."""

    def counts(name: str) -> bool:
        priority = settings.getpriority(name) or 0
        return is_set(settings, name) and not (below and priority >= SETTINGS_PRIORITIES[below])

    arguments = {}
    if counts("DOWNLOAD_DELAY"):
        arguments["delay"] = str(settings["DOWNLOAD_DELAY"])
    if counts("CONCURRENT_REQUESTS_PER_DOMAIN"):
        arguments["connections"] = str(settings["CONCURRENT_REQUESTS_PER_DOMAIN"])
    if counts("DEPTH_LIMIT") and str(settings["DEPTH_LIMIT"] or 0) != "0":
        arguments["depth"] = str(settings["DEPTH_LIMIT"])
    if counts("ROBOTSTXT_OBEY") and not settings.getbool("ROBOTSTXT_OBEY"):
        arguments["robots"] = "ignore"
    return arguments
