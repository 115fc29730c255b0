"""The signed token that CDS Hooks asks of every call. Keys come from files; a token's `jku` is never fetched."""

import heapq
import threading
import time
from collections.abc import Iterable
from pathlib import Path

import jwt

from indicant.ehr.bundles import parse_json
from indicant.ehr.times import CLOCK_SKEW
from indicant.errors import InputError
from indicant.files.text import read_text
from service_runtime.errors import LimitExceeded, Unauthenticated

ALGORITHMS = {"EC": "ES384", "RSA": "RS384"}
MAX_LIVE_TOKENS = 1_000_000


class Issuers:
    """The EHRs that are trusted, and the tokens of theirs that were used and have not yet expired."""

    def __init__(self, key_files: Iterable[tuple[str, Path]]) -> None:
        self._keys = {(issuer, key.key_id): key for issuer, path in key_files for key in _read_keys(path)}
        self._used: set[tuple[str, str]] = set()
        self._expiries: list[tuple[float, tuple[str, str]]] = []
        self._lock = threading.Lock()

    def check(self, authorization: str, audience: str) -> None:
        """Accept the header's token once, or raise `Unauthenticated` with a reason that quotes none of it."""
        scheme, _, token = authorization.partition(" ")
        token = token.strip()
        try:
            unverified = jwt.decode_complete(token, options={"verify_signature": False})
            key = self._keys[unverified["payload"]["iss"], unverified["header"]["kid"]]
            # The EHR's clock may be ahead of ours, so `iat` is not compared and `nbf` has leeway. `_spend` allows none.
            options: jwt.types.Options = {"require": ["exp", "iat", "jti"], "verify_iat": False}
            claims = jwt.decode(token, key, [key.algorithm_name], options, audience=audience, leeway=CLOCK_SKEW)
            expiry = float(claims["exp"])
        except KeyError:
            raise Unauthenticated("no key has its `iss` and `kid`") from None
        except (jwt.PyJWTError, TypeError, ValueError, OverflowError) as error:
            raise Unauthenticated(type(error).__name__) from None
        if scheme.lower() != "bearer" or not claims["jti"]:
            raise Unauthenticated("it needs the scheme Bearer and a `jti`")
        self._spend((claims["iss"], claims["jti"]), expiry)

    def _spend(self, nonce: tuple[str, str], expiry: float) -> None:
        with self._lock:
            now = time.time()
            while self._expiries and self._expiries[0][0] < now:
                self._used.remove(heapq.heappop(self._expiries)[1])
            if nonce in self._used or expiry < now:
                raise Unauthenticated("it has expired" if expiry < now else "its `jti` has been used")
            if len(self._used) >= MAX_LIVE_TOKENS:
                raise LimitExceeded(f"{MAX_LIVE_TOKENS:,} used tokens have yet to expire; give tokens a shorter life")
            self._used.add(nonce)
            heapq.heappush(self._expiries, (expiry, nonce))


def _read_keys(path: Path) -> list[jwt.PyJWK]:
    """The keys of a JWK Set that can verify such tokens. A set may hold others, for other uses."""
    try:
        listed = parse_json(read_text(path), str(path))["keys"]
        if any("d" in key for key in listed):
            raise InputError(str(path), "holds a private key; the gateway needs only the public one")
        keys = [jwt.PyJWK(key, ALGORITHMS[key["kty"]]) for key in listed if _signs_tokens(key)]
    except (jwt.PyJWTError, KeyError, TypeError, AttributeError):
        raise InputError(str(path), 'is not a JWK Set, such as {"keys": [{"kty": "EC", "kid": ...}]}') from None
    if not keys:
        raise InputError(str(path), "has no ES384 or RS384 key with a `kid`")
    if any(key.key.key_size < 2048 for key in keys if key.key_type == "RSA"):
        raise InputError(str(path), "has an RSA key of under 2048 bits")
    return keys


def _signs_tokens(key: dict[str, str]) -> bool:
    algorithm = ALGORITHMS.get(key["kty"])
    stated = (key.get("alg", algorithm), key.get("use", "sig"), key.get("crv", "P-384"))
    return bool(algorithm and key.get("kid")) and stated == (algorithm, "sig", "P-384")
