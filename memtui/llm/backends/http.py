"""Post JSON to a model server, so that the request can be dropped at any moment."""

import json
import os
import re
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader, ProtocolError

from memtui.errors import ModelError
from memtui.llm import specs
from memtui.llm.call import POLL_SECONDS, Call, Json, Overloaded, Refusal, TooLong

CONNECT_SECONDS = 15  # the wait for an answer is the run's to limit
LOADING_SECONDS = 10  # between tries while llama-server loads its model; it names no time
OUT_OF_CREDIT = r"insufficient_quota|credit balance"
FILTERED = r"content_filter|content_policy|content management policy|invalid_prompt|data_inspection_failed"
OVER_CONTEXT = r"(?i)context[ _](?:length|size|window)|prompt is too long|too many tokens|input too long"


class Rejected(ModelError):
    """The server finds fault with the request, which a back end may be able to put another way."""

    def explained(self) -> ModelError:
        """Return the error to raise when there is no other way."""
        return TooLong(str(self)) if re.search(OVER_CONTEXT, str(self)) else ModelError(str(self))


def post(api: str, path: str, headers: dict[str, str], body: Json, call: Call) -> Json:
    """Return the JSON object with which the server answers."""
    specs.host(api)  # a malformed address is named by its variable
    return post_to(specs.base_url(api).rstrip("/") + path, headers, body, call.checkpoint)


def post_to(url: str, headers: dict[str, str], body: Json, checkpoint: Callable[[], None]) -> Json:
    """Return the JSON object with which the server at a whole address answers.

    `checkpoint` raises once the wait must end.
    """
    response = _send(url, headers, body, checkpoint)
    text = response.data.decode(errors="replace")
    try:
        reply = json.loads(text)
    except (ValueError, RecursionError):
        reply = None
    error = reply.get("error") if isinstance(reply, dict) else None
    if response.status == 200 and isinstance(reply, dict) and not error:
        return reply
    details = error if isinstance(error, dict) else {}
    status = response.status
    if status == 200 and isinstance(details.get("code"), int):  # a gateway that had already begun to answer
        status = details["code"]
    message = f"{urlsplit(url).hostname} answered {status}: {details.get('message') or error or text}"
    if re.search(FILTERED, text):
        raise Refusal(message)
    # Some local servers answer a field that they do not know, or a prompt that is too long, with 500.
    if status in (400, 413, 422) or (status == 500 and re.search(f"{OVER_CONTEXT}|response_format", message)):
        raise Rejected(message)
    if (status in (408, 429) or status >= 500) and not re.search(OUT_OF_CREDIT, text):
        raise Overloaded(message, LOADING_SECONDS if "Loading model" in message else _retry_after(response))
    raise ModelError(message)


def get(api: str, url: str, headers: dict[str, str], call: Call) -> Any:
    """Return the JSON at another address of the same server. Raises ValueError if it is none."""
    return json.loads(_send(url, headers, None, call.checkpoint).data)


def _retry_after(response: urllib3.BaseHTTPResponse) -> float | None:
    """Return the seconds that the server asks us to wait. The header holds a number or a date."""
    value = response.headers.get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    with suppress(InvalidHeader):
        return urllib3.Retry().parse_retry_after(value)
    return None


def _send(
    url: str, headers: dict[str, str], body: Json | None, checkpoint: Callable[[], None]
) -> urllib3.BaseHTTPResponse:
    """Make one request. Leaving early shuts its connection, which also tells the server to stop."""
    outcome: Future[urllib3.BaseHTTPResponse] = Future()
    sockets: list[socket.socket] = []

    def request() -> None:
        try:
            with _manager(url) as manager:
                pool: Any = manager.connection_from_url(url)

                class Connection(pool.ConnectionCls):  # type: ignore[misc]
                    def connect(self) -> None:
                        super().connect()
                        sockets.append(self.sock)
                        checkpoint()

                pool.ConnectionCls = Connection
                method = "GET" if body is None else "POST"
                # Text goes only where the user was told, and not where a redirect points.
                outcome.set_result(manager.request(method, url, json=body, headers=headers, redirect=False))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=request, daemon=True).start()
    try:
        while not wait([outcome], POLL_SECONDS).done:
            checkpoint()
        return outcome.result()
    except ProtocolError as error:
        raise Overloaded(f"{urlsplit(url).hostname} dropped the connection: {error}") from None
    except (HTTPError, OSError, ValueError) as error:
        raise ModelError(f"the request to {urlsplit(url).hostname} failed: {error.__cause__ or error}") from None
    finally:
        for opened in sockets:
            with suppress(OSError):
                opened.shutdown(socket.SHUT_RDWR)


def _manager(url: str) -> urllib3.PoolManager:
    """Return a client that trusts the system's certificates, and uses its proxy for any other machine."""
    options: dict[str, Any] = {"retries": False, "timeout": urllib3.Timeout(connect=CONNECT_SECONDS, read=None)}
    address = urllib3.util.parse_url(url)
    if address.scheme == "https":
        import ssl

        import truststore

        options["ssl_context"] = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        options["ca_certs"] = os.environ.get("SSL_CERT_FILE") or None
    if re.fullmatch(specs.LOOPBACK, urlsplit(url).hostname or ""):
        return urllib3.PoolManager(**options)
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get(str(address.scheme)) or proxies.get("all")
    if not proxy or proxy_bypass(str(address.netloc)):
        return urllib3.PoolManager(**options)
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if login := urllib3.util.parse_url(proxy).auth:
        options["proxy_headers"] = urllib3.make_headers(proxy_basic_auth=unquote(login))
    return urllib3.ProxyManager(proxy, **options)
