"""Run an SDK's request so that it can be dropped at any moment."""

from collections.abc import Awaitable, Callable
from concurrent.futures import wait
from typing import Any

from anyio.from_thread import start_blocking_portal

from memtui.errors import ModelError
from memtui.llm import specs
from memtui.llm.call import POLL_SECONDS, Backend, Call, Reply

MAX_OUTPUT_TOKENS = 8192
CONNECT_SECONDS = 15  # the wait for an answer is the run's to limit


def transport(api: str) -> dict[str, Any]:
    """Text goes only where the user was told: not where a redirect points, nor by proxy to this machine."""
    return {"follow_redirects": False, "trust_env": not specs.is_local(api)}


def interruptible(request: Callable[[Call], Awaitable[Reply]], host: str) -> Backend:
    """Cancelling an async request closes its connection, which also tells the server to stop."""

    def backend(call: Call) -> Reply:
        with start_blocking_portal() as portal:
            future = portal.start_task_soon(request, call)
            while not wait([future], POLL_SECONDS).done:
                call.checkpoint()
        try:
            return future.result()
        except Exception as error:  # the SDKs pass on whatever a server sends, so any error may come of it
            cause = f" {error.__cause__}" if error.__cause__ else ""  # "Connection error." alone helps nobody
            raise ModelError(f"the request to {host} failed: {error}{cause}") from None

    return backend
