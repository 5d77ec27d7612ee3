"""What a failure of libcurl means, and whose it is: the site's, or ours.

The reasons are fixed words. libcurl's own text may quote a proxy's password or a header.
"""

import errno
import os
import re

import pycurl

from crawlproj.runtime.refusals import FetchError, Trouble

# This machine has run out of something, or is off the network.
_OUR_ERRORS = (
    errno.EMFILE,
    errno.ENFILE,
    errno.ENOMEM,
    errno.ENOBUFS,
    errno.EADDRNOTAVAIL,
    errno.EADDRINUSE,
    errno.ENETDOWN,
)
_OUR_FAILURES = {
    pycurl.E_OUT_OF_MEMORY: "out of memory",
    pycurl.E_SSL_CACERT_BADFILE: "the certificate authorities could not be read",
    pycurl.E_COULDNT_RESOLVE_PROXY: "proxy: name not resolved",
}
_CLOSED = (pycurl.E_GOT_NOTHING, pycurl.E_RECV_ERROR, pycurl.E_SEND_ERROR, pycurl.E_PARTIAL_FILE)
# These may follow a send too, when libcurl repeats a request on a new connection.
_NOT_CONNECTED = (
    pycurl.E_COULDNT_CONNECT,
    pycurl.E_SSL_CONNECT_ERROR,
    pycurl.E_PEER_FAILED_VERIFICATION,
)
_HTTP2_FAILURES = (pycurl.E_HTTP2, 92)  # pycurl has no name for CURLE_HTTP2_STREAM
_NO_ISSUER = (2, 20, 21)  # OpenSSL's results for a chain that ends before an authority
_CERTIFICATE_FAULTS = {
    9: "it is not yet valid",
    10: "it has expired",
    18: "it is self-signed",
    19: "its authority is unknown",
}
_OPENSSL_REASON = re.compile(r"SSL routines:[^:]*:([\w /-]{1,80})")


def explain(error: pycurl.error, curl: pycurl.Curl, *, is_sent: bool, by_proxy: bool) -> FetchError:
    """For a transfer that ended before a response's head had come."""
    code, text = error.args[0], str(error.args[1])
    system_error = curl.getinfo(pycurl.OS_ERRNO) or next(
        (number for number in _OUR_ERRORS if os.strerror(number) in text), 0
    )
    if system_error in _OUR_ERRORS:
        return FetchError(os.strerror(system_error).lower(), Trouble.OURS)
    if code in _OUR_FAILURES:
        return FetchError(_OUR_FAILURES[code], Trouble.OURS)
    if code in (pycurl.E_URL_MALFORMAT, pycurl.E_COULDNT_RESOLVE_HOST):
        return FetchError("cannot be requested", Trouble.FINAL, inconclusive=True)
    if is_sent and code not in _NOT_CONNECTED:
        return _without_answer(code)
    if code == pycurl.E_OPERATION_TIMEDOUT:
        reason = "connection timed out"
    else:
        reason = os.strerror(system_error or errno.ECONNRESET).lower()
    if by_proxy and (tunnel := curl.getinfo(pycurl.HTTP_CONNECTCODE)) != 200:
        if tunnel:
            return refused_by_proxy(tunnel)
        return FetchError(f"proxy: {reason}", Trouble.OURS)
    if code == pycurl.E_PEER_FAILED_VERIFICATION:
        return _distrust(curl.getinfo(pycurl.SSL_VERIFYRESULT), text)
    if code == pycurl.E_SSL_CONNECT_ERROR:
        reason = found[1] if (found := _OPENSSL_REASON.search(text)) else "no handshake"
        # Browsers still talk to servers without RFC 5746, which OpenSSL refuses.
        is_ours = "legacy renegotiation" in reason
        return FetchError(f"TLS failed: {reason}", Trouble.UNREACHABLE, inconclusive=is_ours)
    # Only a refusal shows that nothing is there. Silence may be our own network's doing.
    return FetchError(reason, Trouble.UNREACHABLE, inconclusive=system_error != errno.ECONNREFUSED)


def refused_by_proxy(status: int) -> FetchError:
    return FetchError(f"the proxy answered {status}", Trouble.UNREACHABLE, inconclusive=True)


def _without_answer(code: int) -> FetchError:
    if code == pycurl.E_OPERATION_TIMEDOUT:
        return FetchError("timed out", Trouble.TIMEOUT)
    if code in _CLOSED:
        return FetchError("connection closed without a response", Trouble.BROKEN)
    if code in _HTTP2_FAILURES:
        return FetchError("HTTP/2 failed", Trouble.BROKEN, inconclusive=True)
    # Browsers forgive more than libcurl does, so the page may work for people.
    return FetchError("malformed response", Trouble.BROKEN, inconclusive=True)


def _distrust(result: int, text: str) -> FetchError:
    if result in _NO_ISSUER:  # browsers fetch or remember intermediate certificates
        fault = "an intermediate certificate is missing, or the authority is unknown"
    elif "target hostname" in text or "subject name" in text:
        fault = "host name mismatch"
    else:
        fault = _CERTIFICATE_FAULTS.get(result, f"OpenSSL's error {result}")
    return FetchError(
        f"certificate not trusted: {fault}", Trouble.FINAL, inconclusive=result in _NO_ISSUER
    )
