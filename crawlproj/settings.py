"""What must be set before a spider is chosen. The rest is in addon.py and config.py."""

BOT_NAME = "crawlproj"
SPIDER_MODULES = ["crawlproj.spiders"]
COMMANDS_MODULE = "crawlproj.commands"

ASYNCIO_EVENT_LOOP = "uvloop.Loop"
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
LOG_LEVEL = "WARNING"
LOG_VERSIONS: list[str] = []
