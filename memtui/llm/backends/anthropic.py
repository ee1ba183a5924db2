"""The Anthropic Messages API."""

import os

import anthropic

from memtui.errors import ModelError
from memtui.llm import specs
from memtui.llm.backends.http import CONNECT_SECONDS, MAX_OUTPUT_TOKENS, interruptible, transport
from memtui.llm.call import Backend, Call, Reply, Usage


def connect() -> Backend:
    if not (os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_AUTH_TOKEN")):
        raise ModelError("set ANTHROPIC_API_KEY")
    return interruptible(_request, specs.host("anthropic"))


async def _request(call: Call) -> Reply:
    async with anthropic.AsyncAnthropic(
        base_url=specs.base_url("anthropic"),
        max_retries=0,
        timeout=anthropic.Timeout(None, connect=CONNECT_SECONDS),
        open_telemetry=False,
        http_client=anthropic.DefaultAsyncHttpxClient(**transport("anthropic")),
    ) as client:
        message = await client.messages.create(
            model=call.model,
            system=call.system,
            messages=[{"role": "user", "content": call.prompt}],
            output_config={"format": {"type": "json_schema", "schema": anthropic.transform_schema(call.schema)}},
            max_tokens=MAX_OUTPUT_TOKENS,
        )
    text = "".join(block.text for block in message.content if block.type == "text")
    return Reply(text, Usage(0, 0, int(message.usage.input_tokens), int(message.usage.output_tokens)))
