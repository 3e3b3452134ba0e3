"""A throwaway certificate authority, with certificates for a server on loopback and for its clients."""

from collections.abc import Iterable
from pathlib import Path

import trustme
from cryptography.hazmat.primitives import serialization

from streambayes.demo.processes import LOOPBACK


def write_certificates(authority: Path, identity: Path, clients: Iterable[str] = ()) -> None:
    """Writes what clients trust to `authority`, and the server's key and certificate to `identity`.

    Beside those, each client gets NAME.crt and NAME.key, with its name as the common name.
    Keeps files that exist, so that clients go on trusting a restarted server.
    """
    if identity.exists():
        return
    issuer = trustme.CA()
    server = issuer.issue_cert(LOOPBACK, "localhost")
    key = serialization.load_pem_private_key(server.private_key_pem.bytes(), password=None)
    # Java reads keys in PKCS #8 only.
    pkcs8 = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    authority.write_bytes(issuer.cert_pem.bytes())
    identity.write_bytes(pkcs8 + server.cert_chain_pems[0].bytes())
    for name in clients:
        client = issuer.issue_cert(name, common_name=name)
        client.cert_chain_pems[0].write_to_path(authority.with_name(f"{name}.crt"))
        client.private_key_pem.write_to_path(authority.with_name(f"{name}.key"))
