"""Claude Code in print mode."""

from functools import partial

from memtui.llm.backends.process import locate, reported, workspace
from memtui.llm.call import Backend, Call, Reply, Stop, Usage

# No --json-schema: it offers a tool, and asks again by itself where our caps cannot count it.
ARGUMENTS = [
    *("-p", "--output-format", "json", "--verbose", "--safe-mode", "--tools", "", "--max-turns", "1"),
    *("--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence"),
    # It follows up an empty, cut-off or refused reply whatever --max-turns says, but not once its budget is spent.
    *("--max-budget-usd", "0.000000001"),
]
SETTINGS = '{"language": ""}'  # or it is told to translate what it should quote
VARIABLES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or any @path in the prompt is read from disk and sent
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
}
STOPS = {"max_tokens": Stop.LENGTH, "refusal": Stop.REFUSAL, "model_context_window_exceeded": Stop.CONTEXT}
INPUT = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")
OPENING = "Input:\n\n"  # a prompt that starts with a slash would be taken for a command


def connect() -> Backend:
    """Return the function that asks the installed Claude Code, or raise ModelError if there is none."""
    return partial(_ask, locate("claude"))


def _ask(program: str, call: Call) -> Reply:
    with workspace(program, call.checkpoint) as space:
        space.variables |= VARIABLES
        arguments = [*ARGUMENTS, "--system-prompt-file", space.write("system.md", call.system)]
        arguments += ["--settings", space.write("settings.json", SETTINGS)]
        arguments += ["--model", call.model] if call.model else []
        finished = space.run(arguments, OPENING + call.prompt)
        events = finished.events()
        result = next((event for event in events if event.get("type") == "result"), None)
        if result is None:
            raise finished.failure()
        models = result.get("modelUsage", {}).values()
        read = sum(used.get(kind) or 0 for used in models for kind in INPUT)
        written = sum(used["outputTokens"] for used in models)
        usage = Usage(max(0, result.get("num_turns", 1) - 1), 0, read, written, result.get("total_cost_usd"))
        stop = STOPS.get(result.get("stop_reason") or "", Stop.DONE)
        if result["subtype"] == "error_max_budget_usd":  # the usual end
            said = (event["message"]["content"] for event in events if event["type"] == "assistant")
            return Reply("".join(block.get("text", "") for blocks in said for block in blocks), usage, stop)
        if stop is Stop.DONE and (result.get("is_error") or finished.code):
            why = str(result.get("result") or result.get("errors") or result["subtype"])
            return Reply("", usage, error=reported(why))
        return Reply(str(result.get("result", "")), usage, stop)
