"""Every test runs in a scratch HOME with a cleared environment, away from real agents and the network."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

REAL_ENV = dict(os.environ)
AGENT_FOLDERS = tuple(
    os.path.join(Path.home(), name)
    for name in (
        ".claude",
        ".codex",
        ".harnmem",
        ".memsearch",
        ".config/opencode",
        ".config/memtui",
        ".local/share/opencode",
        ".local/share/memtui",
        ".cache/memtui",
    )
)
DOWNLOAD_VARIABLES = ("HF_", "SSL_", "REQUESTS_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
MODEL_CACHE = REAL_ENV.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
network = {"open": False}

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def guard(event, args):
    if event in ("open", "os.scandir", "os.listdir", "sqlite3.connect"):
        path = args[0]
        if isinstance(path, str | Path) and str(path).removeprefix("file://").startswith(AGENT_FOLDERS):
            raise RuntimeError(f"a test reached a real agent folder: {path}")
    elif event == "socket.connect" and isinstance(args[1], tuple) and not network["open"]:
        host = args[1][0]
        if host not in ("127.0.0.1", "::1", "localhost"):
            raise RuntimeError(f"a test reached the network: {args[1]}")


sys.addaudithook(guard)


@pytest.fixture(scope="session")
def safe_programs(tmp_path_factory):
    """The whole PATH of a test: no installed agent is on it."""
    folder = tmp_path_factory.mktemp("bin")
    for name in ("git", "sh"):
        if found := shutil.which(name, path=REAL_ENV.get("PATH")):
            (folder / Path(found).name).symlink_to(found)
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, request, safe_programs):
    home = tmp_path.resolve() / "home"
    home.mkdir()
    environment = {"HOME": home, "USERPROFILE": home, "PATH": safe_programs, "LANG": "C.UTF-8", "TZ": "UTC"}
    environment |= {name: REAL_ENV[name] for name in ("SYSTEMROOT",) if name in REAL_ENV}
    if request.node.get_closest_marker("downloads"):
        monkeypatch.setitem(network, "open", True)
        environment |= {k: v for k, v in REAL_ENV.items() if k.upper().startswith(DOWNLOAD_VARIABLES)}
        environment["HF_HOME"] = MODEL_CACHE
    for name in list(os.environ):
        if name != "PYTEST_CURRENT_TEST":
            monkeypatch.delenv(name)
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(home)
    return home


@pytest.fixture(autouse=True)
def no_process_after_hooks(monkeypatch):
    """It would outlive the test, and write into its home meanwhile."""
    monkeypatch.setattr("memtui.engine.serving.idle.record_soon", lambda engine: None)
