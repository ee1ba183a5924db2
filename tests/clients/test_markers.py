"""What the real clients send at the start, against what `loads --agent` says. docs/loading.md says how to run this."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from memtui.engine import Engine
from memtui.engine.loading import launches
from memtui.testing import ok
from tests.clients.setups import PROGRAMS, SETUPS, write
from tests.clients.test_real_clients import PLAIN_RUN, PREFIX, pytestmark  # noqa: F401
from tests.conftest import REAL_ENV
from tests.loading.trees import CASES, TREES, Planted
from tests.standin import StandIn

GEMINI = "gemini/node_modules/@google/gemini-cli/bundle/gemini.js"


def gemini(home, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-flash"},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    write(home / ".gemini/settings.json", settings)
    switches = dict.fromkeys(("GEMINI_CLI_NO_RELAUNCH", "GEMINI_CLI_TRUST_WORKSPACE"), "true")
    return {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url} | switches


def set_up(agent, home, url, scratch, monkeypatch):
    """Return the command that runs the client once, in a home with no instructions."""
    scratch.mkdir()
    (scratch / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch / "tmp"))
    monkeypatch.setenv("PATH", str(scratch), prepend=os.pathsep)
    if agent == "gemini":
        command, variables = [shutil.which("node", path=REAL_ENV["PATH"]), Path(PREFIX, GEMINI)], gemini(home, url)
    else:
        program = next(Path(PREFIX).glob(PROGRAMS[agent]))
        (scratch / program.name).symlink_to(program)
        command, variables = PLAIN_RUN[agent], SETUPS[agent](home, url, scratch)
    for path in list(home.rglob("[AC]*.md")):
        path.unlink()
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return command


def strings_in(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value if isinstance(value, str) else "\n".join(map(strings_in, inner))


@pytest.mark.parametrize(("agent", "tree"), CASES)
def test_the_markers_that_arrive_are_those_that_load_at_the_start(agent, tree, home, tmp_path, monkeypatch):
    with StandIn(lambda request: "Done.") as server:
        command = set_up(agent, home, server.url, tmp_path / "scratch", monkeypatch)
        planted = Planted(home, TREES[tree])
        said = planted.said_by(ok("loads", "--agent", agent, "--project", planted.launch))
        (launch,) = launches(Engine(), str(planted.launch), agents=[agent])
        ran = subprocess.run(command, input=b"hello", cwd=planted.launch, capture_output=True, timeout=120)
        assert ran.returncode == 0, ran.stderr
        sent = "\n".join(strings_in(request.body) for request in server.requests)
    assert planted.named_in(sent) == said == planted.expected(agent)
    for row in launch.start:  # and a file is cut where we say
        frames = [line for line in Path(row.path).read_text("utf-8").splitlines() if line.startswith("Frame")]
        marker = next((word for word in row.text.split() if word.startswith("marker-")), "no marker")
        own = sent.partition(marker)[2].partition("marker-")[0]
        assert [line for line in frames if line in own] == [line for line in frames if line in row.text]
