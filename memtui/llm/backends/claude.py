"""Claude Code in print mode."""

from functools import partial

from memtui.llm.backends.process import locate, workspace
from memtui.llm.call import Backend, Call, Reply, Usage

# No --json-schema: it offers a tool, and asks again by itself where our caps cannot count it.
ARGUMENTS = [
    *("-p", "--output-format", "json", "--safe-mode", "--tools", "", "--max-turns", "1"),
    *("--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence"),
]
VARIABLES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or any @path in the prompt is read from disk and sent
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
}
OPENING = "Input:\n\n"  # a prompt that starts with a slash would be taken for a command


def connect() -> Backend:
    return partial(_ask, locate("claude"))


def _ask(program: str, call: Call) -> Reply:
    with workspace(program, call.checkpoint) as space:
        arguments = [*ARGUMENTS, "--system-prompt-file", space.write("system.md", call.system)]
        arguments += ["--model", call.model] if call.model else []
        finished = space.run(arguments, OPENING + call.prompt, VARIABLES)
        result = next((event for event in finished.events() if event.get("type") == "result"), None)
        if result is None:
            raise finished.failure()
        used = result.get("usage", {})
        read = sum(used.get(f"{kind}input_tokens") or 0 for kind in ("", "cache_creation_", "cache_read_"))
        # It follows up an empty or cut-off reply by itself, whatever --max-turns says.
        further = max(0, result.get("num_turns", 1) - 1)
        usage = Usage(further, 0, read, int(used.get("output_tokens", 0)), result.get("total_cost_usd"))
        if result.get("is_error") or finished.code:
            return Reply("", usage, str(result.get("result") or result.get("errors") or result["subtype"]))
        return Reply(str(result.get("result", "")), usage)
