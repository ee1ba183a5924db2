"""Chat completions, at OpenAI or any server that speaks its protocol."""

import os

import openai

from memtui.errors import ModelError
from memtui.llm import specs
from memtui.llm.backends.http import CONNECT_SECONDS, MAX_OUTPUT_TOKENS, interruptible, transport
from memtui.llm.call import Backend, Call, Reply, Usage
from memtui.llm.schemas import is_strict


def connect() -> Backend:
    if specs.host("openai") == "api.openai.com" and not os.environ.get("OPENAI_API_KEY"):
        raise ModelError("set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own")
    return interruptible(_request, specs.host("openai"))


async def _request(call: Call) -> Reply:
    async with openai.AsyncOpenAI(
        api_key=os.environ.get("OPENAI_API_KEY") or "none",
        base_url=specs.base_url("openai"),
        max_retries=0,
        timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
        http_client=openai.DefaultAsyncHttpxClient(**transport("openai")),
    ) as client:
        completion = await client.chat.completions.create(
            model=call.model,
            messages=[{"role": "system", "content": call.system}, {"role": "user", "content": call.prompt}],
            response_format={
                "type": "json_schema",
                "json_schema": {"name": "answer", "schema": call.schema, "strict": is_strict(call.schema)},
            },
            max_completion_tokens=MAX_OUTPUT_TOKENS,
        )
    if not getattr(completion, "choices", None):
        raise ModelError(f"the reply is not a chat completion: {getattr(completion, 'error', completion)}")
    message, used = completion.choices[0].message, completion.usage
    usage = Usage(0, 0, int(used.prompt_tokens or 0), int(used.completion_tokens or 0)) if used else Usage()
    return Reply(str(message.content or message.refusal or ""), usage)
