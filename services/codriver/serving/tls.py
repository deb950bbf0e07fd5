"""How codriver checks the certificate of a server that it calls."""

import ssl
from pathlib import Path

from codriver.errors import BadInput


def client_context(cafile: str | Path | None = None) -> ssl.SSLContext:
    """Trusts the PEM file `cafile`, or else the system's CAs, alike on every version of Python.

    The chain, its dates and the host's name are checked. Python 3.13 adds two flags. The strict
    one refuses a CA with no key usage, as `openssl req -x509` and Strimzi make them, so it is
    cleared. The other lets an intermediate CA be the one that is trusted, so it is set.
    """
    try:
        context = ssl.create_default_context(cafile=cafile)
    except OSError as error:
        raise BadInput(f"{cafile}: cannot be read as PEM certificates ({error})") from error
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context
