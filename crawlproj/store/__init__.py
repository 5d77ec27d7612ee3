"""The only package that knows collections and queries."""

import warnings

# pymongo's OCSP module imports a class that cryptography has deprecated.
warnings.filterwarnings("ignore", module=r"pymongo\.ocsp_support")
