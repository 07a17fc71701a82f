"""HTTP connections to image hosts, with a deadline and, on request, to public addresses only."""

import ipaddress
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3 import exceptions
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util import Url, make_headers, parse_url
from urllib3.util.connection import create_connection

from packlens.errors import PhotoError

_HEADERS = {"User-Agent": "packlens", "Accept": "image/*, */*;q=0.5"}
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet. An IPv4 address inside an IPv6 one counts as itself."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv4Address):
        return ip.is_global and not ip.is_multicast
    inner = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
    return is_public(str(inner)) if inner else ip.is_global and ip in _GLOBAL_UNICAST


@dataclass
class _Watch:
    connection: socket.socket | None = None
    expired: bool = False

    def expire(self) -> None:
        self.expired = True
        if connection := self.connection:
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)


_watch: ContextVar[_Watch] = ContextVar("watch")


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Cut this thread's request off after some time. No read time-out stops a server that drips bytes."""
    watch = _Watch()
    token = _watch.set(watch)
    timer = threading.Timer(seconds, watch.expire)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        _watch.reset(token)
        if watch.expired:
            raise TimeoutError


class _Watched(HTTPConnection):
    def getresponse(self) -> Any:
        watch = _watch.get()
        watch.connection = self.sock
        if watch.expired:
            watch.expire()
        return super().getresponse()


class _PublicOnly(_Watched):
    def _new_conn(self) -> socket.socket:
        """Look the name up once and connect to the very address that was checked, which defeats rebinding."""
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        except socket.gaierror as error:
            raise exceptions.NameResolutionError(self.host, self, error) from error
        addresses = [str(address[0]) for *_, address in found]
        if not all(map(is_public, addresses)):
            raise PhotoError("the URL leads to a private address, which is not allowed here")
        for address in addresses[:4]:
            with suppress(OSError):
                return create_connection((address, self.port), self.timeout, socket_options=self.socket_options)
        raise exceptions.NewConnectionError(self, "no address answers")


def _pools(connection: type[HTTPConnection]) -> dict[str, Any]:
    secure = type("HTTPSConnection", (connection, HTTPSConnection), {})
    return {
        "http": type("HTTPPool", (urllib3.HTTPConnectionPool,), {"ConnectionCls": connection}),
        "https": type("HTTPSPool", (urllib3.HTTPSConnectionPool,), {"ConnectionCls": secure}),
    }


class Connections:
    """Pooled connections. The environment's proxies are used only where private hosts are allowed."""

    def __init__(self, private_hosts: bool, timeout: float) -> None:
        options: dict[str, Any] = {"timeout": timeout, "retries": False, "maxsize": 32}
        self._direct = urllib3.PoolManager(**options)
        self._proxies: dict[str | None, urllib3.PoolManager] = {}
        for scheme, address in getproxies().items() if private_hosts else ():
            if scheme in {"http", "https"} and not address.startswith("socks"):
                proxy = parse_url(address if "://" in address else f"http://{address}")
                login = make_headers(proxy_basic_auth=_login(proxy))
                self._proxies[scheme] = urllib3.ProxyManager(proxy.url, proxy_headers=login, **options)
        for manager in (self._direct, *self._proxies.values()):
            manager.pool_classes_by_scheme = _pools(_Watched if private_hosts else _PublicOnly)

    @contextmanager
    def get(self, location: str, headers: Mapping[str, str]) -> Iterator[urllib3.BaseHTTPResponse]:
        """One request, within a `deadline`. Redirects are not followed and the body is left unread."""
        url = parse_url(location)
        proxy = self._proxies.get(url.scheme)
        manager = proxy if proxy and not proxy_bypass(url.netloc or "") else self._direct
        headers = {**_HEADERS, **make_headers(basic_auth=_login(url)), **headers}
        response = manager.request("GET", url.url, headers=headers, redirect=False, preload_content=False)
        try:
            yield response
        finally:
            _watch.get().connection = None
            if response.length_remaining == 0:
                response.drain_conn()  # Keeps the connection for the next photo.
            response.close()
            response.release_conn()


def _login(url: Url) -> str | None:
    return unquote(url.auth) if url.auth else None
