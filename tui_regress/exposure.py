"""Who may reach one of our servers. `serve` and the shadow proxy share these rules."""

import base64
import hmac
import ipaddress
import socket
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from tui_regress import keys
from tui_regress.errors import UserError

LOOPBACK = "127.0.0.1"
TOKEN_VARIABLE = "TUI_REGRESS_TOKEN"
TOKEN_HEADER = "x-tui-regress-token"
MIN_TOKEN_LENGTH = 16
MAX_REQUEST_BYTES = 32 << 20


class Refusal(NamedTuple):
    status: int
    message: str


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return host == "localhost" if address is None else address.is_loopback


def _host_name(authority: str) -> str | None:
    """The name in `name:port`; None for anything that a URL's authority would hide a name in."""
    if any(character in authority for character in "@/\\?# \t"):
        return None
    try:
        name = urlsplit(f"//{authority}").hostname
    except ValueError:
        return None
    return name and name.removesuffix(".")


def _token_in(authorization: str) -> bytes:
    """A bearer token, or the password that a browser sends after its sign-in prompt."""
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip().encode(errors="replace")
    try:
        return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""


@dataclass(frozen=True)
class Exposure:
    host: str
    names: frozenset[str]
    token: str | None = field(repr=False)
    max_request_bytes: int
    reads_authorization: bool

    def url(self, port: int) -> str:
        return f"http://[{self.host}]:{port}" if ":" in self.host else f"http://{self.host}:{port}"

    def listen(self, port: int, backlog: int = 128) -> socket.socket:
        """Bound by us, so that a busy port is our message, and port 0 can be shown."""
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server((self.host, port), family=family, backlog=backlog)
        except OSError as error:
            raise UserError(f"cannot listen on {self.url(port)}: {error.strerror}") from None

    def refusal(self, headers: Mapping[str, str]) -> Refusal | None:
        """Why a request must not be served. `headers` must answer to lower-case names.

        A chunked body declares no length, so whoever reads one also stops at `max_request_bytes`.
        """
        authority = headers.get("host", "")
        name = _host_name(authority)
        # Only a name can be pointed at this machine by someone else's DNS.
        if not name or (name not in self.names and _address(name) is None):
            return Refusal(421, "this server does not go by that name; add it with --allow-host")
        origin = headers.get("origin")
        if origin is not None and origin.partition("://")[2].lower() != authority.lower():
            return Refusal(403, "requests from other web pages are refused")
        if self.token is not None and not self._has_token(headers, self.token.encode()):
            return Refusal(401, f"send the server's token in the {TOKEN_HEADER} header")
        length = headers.get("content-length", "0").strip()
        if not (length.isascii() and length.isdigit()):
            return Refusal(400, "the Content-Length header is not a number")
        if len(length) > 18 or int(length) > self.max_request_bytes:
            return Refusal(413, f"the request is over {self.max_request_bytes:,} bytes")
        return None

    def _has_token(self, headers: Mapping[str, str], token: bytes) -> bool:
        offered = [headers.get(TOKEN_HEADER, "").encode(errors="replace")]
        if self.reads_authorization:
            offered.append(_token_in(headers.get("authorization", "")))
        return any(hmac.compare_digest(candidate, token) for candidate in offered)


def expose(
    host: str = LOOPBACK,
    allowed_hosts: Iterable[str] = (),
    *,
    max_request_bytes: int = MAX_REQUEST_BYTES,
    reads_authorization: bool = False,
) -> Exposure:
    """The rules for a server about to bind `host`. A token that is set applies on loopback too.

    A proxy leaves `reads_authorization` off, since that header carries its callers' provider key.
    """
    host = host.strip().strip("[]").lower()
    if not host:
        raise UserError(f"give an address to listen on, such as {LOOPBACK}")
    token = keys.read_key(TOKEN_VARIABLE)
    if token is None and not _is_loopback(host):
        raise UserError(
            f"other machines can reach {host}, so it needs a token: "
            f"export {TOKEN_VARIABLE}=$(openssl rand -hex 24)"
        )
    if token is not None and (len(token) < MIN_TOKEN_LENGTH or not token.isascii()):
        raise UserError(f"{TOKEN_VARIABLE} needs at least {MIN_TOKEN_LENGTH} ASCII characters")
    names = {"localhost", host}
    for allowed in allowed_hosts:
        name = _host_name(allowed.strip())
        if not name or "*" in name:
            raise UserError(f"--allow-host takes one name, such as evals.example; got {allowed!r}")
        names.add(name)
    return Exposure(host, frozenset(names), token, max_request_bytes, reads_authorization)
