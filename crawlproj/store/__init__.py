"""The only package that knows collections and queries."""

import logging
import warnings

# pymongo's OCSP module imports a class that cryptography has deprecated.
warnings.filterwarnings("ignore", module=r"pymongo\.ocsp_support")
# At Scrapy's default level it would log every command. LOG_LEVELS can still ask for that.
if not logging.getLogger("pymongo").level:
    logging.getLogger("pymongo").setLevel(logging.WARNING)
