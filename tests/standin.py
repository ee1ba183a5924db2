"""A model server on loopback that speaks chat completions, Anthropic messages, the Responses API and Gemini's.

    with StandIn(lambda request: {"same": True}) as server:
        server.install(monkeypatch)  # or pass server.environment to a child process
        ...                          # use the model "openai:any" or "anthropic:any"
        assert "5432" in server.requests[0].prompt

The callback returns a dict (sent as JSON text), a str (sent as it is), a Failure, a Whole or HANG. For Gemini's
protocol it may also return a ToolCall.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

HANG = object()
INPUT_TOKENS, OUTPUT_TOKENS = 100, 20


class Failure(NamedTuple):
    status: int
    message: str
    retry_after: str | None = "0"  # so that no test waits


class Whole(NamedTuple):
    """The reply's whole body, in place of the protocol's usual one."""

    body: object


class ToolCall(NamedTuple):
    name: str
    arguments: dict
    tokens: int = INPUT_TOKENS  # of the prompt; many make the client compress its history


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """The whole body, for asserting that something was not sent."""
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def system(self):
        given = self.body.get("system") or self.body.get("instructions") or self.body.get("systemInstruction") or ""
        return text_of(given) + self.said_by("system")

    @property
    def prompt(self):
        return self.said_by("user")

    @property
    def schema(self):
        if "response_format" in self.body:
            return self.body["response_format"]["json_schema"]["schema"]
        return (self.body.get("output_config") or self.body.get("text") or {}).get("format", {}).get("schema")

    @property
    def tools(self):
        """The names of the tools offered. Codex also puts some among its input, in namespaces."""
        offered = [tool for part in (self.body, *self.body.get("input", ())) for tool in part.get("tools", ())]
        offered = [inner for tool in offered for inner in tool.get("tools", tool.get("functionDeclarations", [tool]))]
        return [tool.get("function", tool).get("name", tool.get("type")) for tool in offered]

    def said_by(self, role):
        messages = self.body.get("messages") or self.body.get("input") or self.body.get("contents") or []
        own = (message for message in messages if message.get("role") == role)
        return "\n".join(text_of(message.get("content", message)) for message in own)


def text_of(content):
    content = content.get("parts", ()) if isinstance(content, dict) else content
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def chat_completion(text):
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    common = {"id": "c1", "created": 0, "model": "stand-in"}
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "finish_reason": "stop"}
    chunk = common | {"object": "chat.completion.chunk"}
    whole = common | {"object": "chat.completion", "choices": [choice | {"message": message}], "usage": usage}
    return whole, [
        chunk | {"choices": [{"index": 0, "delta": message}]},
        chunk | {"choices": [choice | {"delta": {}}], "usage": usage},
        "[DONE]",
    ]


def anthropic_message(text):
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    start = {"id": "m1", "type": "message", "role": "assistant", "model": "stand-in", "usage": usage}
    return start | {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}, [
        {"type": "message_start", "message": start | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def response(text):
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    whole = {"id": "r1", "output": [item], "usage": usage | {"total_tokens": sum(usage.values())}}
    return whole, [
        {"type": "response.created", "response": {"id": "r1"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": whole},
    ]


def generated_content(said):
    part, tokens = {"text": said}, INPUT_TOKENS
    if isinstance(said, ToolCall):
        part, tokens = {"functionCall": {"name": said.name, "args": said.arguments}}, said.tokens
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": OUTPUT_TOKENS}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    whole = {"candidates": [candidate], "usageMetadata": usage}
    return whole, [whole]


PROTOCOLS = {
    "/v1/chat/completions": chat_completion,
    "/v1/messages": anthropic_message,
    "/v1/responses": response,
    "/v1beta/models/MODEL:streamGenerateContent": generated_content,
    "/v1beta/models/MODEL:generateContent": generated_content,
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(426)  # tells Codex to use plain HTTP in place of a WebSocket

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        protocol = PROTOCOLS.get(re.sub("(?<=/models/)[^:]+", "MODEL", path))
        if not protocol:
            self.send_error(404)
            return
        request = Request(path, {name.lower(): value for name, value in self.headers.items()}, json.loads(body))
        self.server.requests.append(request)
        answer = self.server.answer(request)
        if answer is HANG:
            self.server.closing.wait()
        elif isinstance(answer, Failure):
            error = {"type": "error", "error": {"type": "api_error", "message": answer.message}}
            self.reply(answer.status, "application/json", json.dumps(error), answer.retry_after)
        elif isinstance(answer, Whole):
            self.reply(200, "application/json", json.dumps(answer.body))
        else:
            whole, events = protocol(answer if isinstance(answer, str | ToolCall) else json.dumps(answer))
            if request.body.get("stream") or self.path.endswith("alt=sse"):
                self.reply(200, "text/event-stream", "".join(map(server_sent, events)))
            else:
                self.reply(200, "application/json", json.dumps(whole))

    def reply(self, status, content_type, text, retry_after=None):
        self.send_response(status)
        if retry_after:
            self.send_header("Retry-After", retry_after)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


def server_sent(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"


class StandIn(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.requests = []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "stand-in-key",
        }

    def install(self, monkeypatch):
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()
