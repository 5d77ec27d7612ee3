"""A certificate for the tests' servers."""

import ssl

import trustme


def context_for_secure_test(ca_file):
    """A server's context for the name `secure.test`. Its authority is written to `ca_file`."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("secure.test").configure_cert(context)
    authority.cert_pem.write_to_path(ca_file)
    return context
