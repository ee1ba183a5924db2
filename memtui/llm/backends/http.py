"""Run an SDK's request so that it can be dropped at any moment."""

from collections.abc import Awaitable, Callable
from concurrent.futures import wait

from anyio.from_thread import start_blocking_portal

from memtui.llm.call import POLL_SECONDS, Backend, Call, ModelError, Reply

MAX_OUTPUT_TOKENS = 8192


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
            raise ModelError(f"the request to {host} failed: {error}") from None

    return backend
