"""Real gateways on loopback, and calls to them."""

import json
import socket
import sys
import time
import uuid
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from typing import NamedTuple

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from tests.servers import running

ISSUER = "https://ehr.example.org"
PUBLIC_URL = "https://cds.example.org/base"
KEYS = {"ES384": ec.generate_private_key(ec.SECP384R1()), "RS384": rsa.generate_private_key(65537, 2048)}


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def gateway(*arguments):
    return running(Path(sys.executable).with_name("indicant"), "serve", "gateway", *arguments, "--http-port", 0)


def connect(server, tls=None):
    address = ("127.0.0.1", server.listening["http_port"])
    return HTTPSConnection(*address, timeout=60, context=tls) if tls else HTTPConnection(*address, timeout=60)


def call(server, path="", body=None, headers=None, method=None, tls=None):
    connection = connect(server, tls)
    try:
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), f"/cds-services{path}", data, headers or {})
        response = connection.getresponse()
        return Reply(response.status, dict(response.getheaders()), response.read())
    finally:
        connection.close()


def begun(server, path, body):
    """A call that the gateway has begun to read, and whose body is still to be sent."""
    connection = connect(server)
    connection.request("POST", f"/cds-services{path}", None, {"Content-Length": len(body), "Expect": "100-continue"})
    assert connection.sock.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 100"
    return connection


def write_keys(path, keys=KEYS):
    public = [
        jwt.get_algorithm_by_name(name).to_jwk(key.public_key(), as_dict=True) | {"kid": name}
        for name, key in keys.items()
    ]
    path.write_text(json.dumps({"keys": public}))
    return path


def bearer(path="", algorithm="ES384", key=None, kid=None, **changes):
    """The header of a good token for `path`, with some changes. A claim given as None is left out."""
    now = int(time.time())
    claims = {"iss": ISSUER, "aud": f"{PUBLIC_URL}/cds-services{path}", "iat": now, "exp": now + 300}
    claims = {
        name: value for name, value in (claims | {"jti": str(uuid.uuid4())} | changes).items() if value is not None
    }
    token = jwt.PyJWS().encode(
        json.dumps(claims).encode(), key or KEYS.get(algorithm), algorithm, {"kid": kid or algorithm}
    )
    return {"Authorization": f"Bearer {token}"}
