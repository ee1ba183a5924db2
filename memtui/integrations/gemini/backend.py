"""Gemini CLI, headless. It has no switch for its tools or its transcript, so it gets a home with only the login."""

import json
import re
from functools import partial
from pathlib import Path

from memtui.errors import ModelError
from memtui.install import jsonc
from memtui.integrations.gemini import FOLDER
from memtui.llm.backends.process import Finished, Sandbox, locate, reported, workspace
from memtui.llm.call import Backend, Call, Json, Reply, Usage
from memtui.loading.files import setting

ARGUMENTS = ["--output-format", "json", "--extensions", "none", "--allowed-mcp-server-names", "none"]
LOGIN = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "installation_id")
SETTINGS = {
    "tools": {"core": []},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False},
    # The temporary folder may lie inside a repository.
    "context": {"includeDirectoryTree": False, "memoryBoundaryMarkers": []},
    "general": {"maxAttempts": 1, "enableAutoUpdate": False},
    "privacy": {"usageStatisticsEnabled": False},
}
VARIABLES = {
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "GEMINI_SANDBOX": "false",  # a container would not see our files
    "GEMINI_CLI_IDE_WORKSPACE_PATH": "",  # or an @path in the prompt is read from the editor's folders and sent
    "NO_BROWSER": "true",
}
OPENING = "Input:\n\n"  # a prompt that starts with a slash would be taken for a command


def connect() -> Backend:
    """Return the function that asks the installed Gemini CLI, or raise ModelError if there is none."""
    return partial(_ask, locate("gemini"))


def _ask(program: str, call: Call) -> Reply:
    with workspace(program, call.checkpoint) as space:
        space.variables |= VARIABLES
        space.variables["GEMINI_CLI_HOME"] = _make_home(space, Path(FOLDER()))
        space.variables["GEMINI_SYSTEM_MD"] = space.write("system.md", call.system)
        finished = space.run(ARGUMENTS + (["--model", call.model] if call.model else []), OPENING + call.prompt)
        result = _last_object(finished.stdout)
        if finished.code or "response" not in result or result.get("error"):
            raise _failure(finished)
        models = result["stats"]["models"].values()
        requests = sum(used["api"]["totalRequests"] for used in models)
        read = sum(used["tokens"]["prompt"] for used in models)
        written = sum(used["tokens"]["candidates"] + used["tokens"].get("thoughts", 0) for used in models)
        return Reply(str(result["response"]), Usage(max(0, requests - 1), 0, read, written))


def _make_home(space: Sandbox, own: Path) -> str:
    """Return a home with the user's login and choice of model, and none of their instructions, hooks or servers."""
    users = _settings(own / "settings.json")
    chosen = (("security", "auth"), ("model", "name"))
    kept = {group: {key: value} for group, key in chosen if (value := setting(users, group, key))}
    settings = Path(space.write(".gemini/settings.json", json.dumps(SETTINGS | kept)))
    for name in LOGIN:
        if (own / name).is_file():
            space.link(own / name, f".gemini/{name}")
    # It takes the first .env from its working folder upwards, so one must lie here, before any in a shared folder.
    if variables := next(filter(Path.is_file, (own / ".env", own.parent / ".env")), None):
        space.link(variables, ".gemini/.env" if variables.parent == own else ".env")
    else:
        space.write(".gemini/.env", "")
    return str(settings.parent.parent)


def _settings(path: Path) -> object:
    try:
        return jsonc.loads(path.read_text("utf-8").strip() or "{}")
    except FileNotFoundError:
        return {}
    except (ValueError, RecursionError) as error:
        raise ModelError(f"its settings.json is not valid: {error}") from None


def _failure(finished: Finished) -> ModelError:
    for output in (finished.stdout, finished.stderr):
        if error := _last_object(output).get("error"):
            return reported(f"{error['message']} (code {error['code']})" if error.get("code") else error["message"])
    return finished.failure()


def _last_object(output: str) -> Json:
    """Return the JSON object that starts on the last line to open one. Warnings and a stack trace may come first."""
    starts = [found.start() for found in re.finditer(r"^\{", output, re.M)]
    try:
        found: Json = json.JSONDecoder().raw_decode(output, starts[-1])[0] if starts else {}
    except ValueError:
        return {}
    return found
