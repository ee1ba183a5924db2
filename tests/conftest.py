"""Every test runs in a scratch HOME with a cleared environment, away from real agents and the network."""

import gc
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from memtui.config import own_folders
from memtui.search.semantic_extra import missing_extra
from tests.skipped import NOT_HERE

REAL_ENV = dict(os.environ)
AGENT_FOLDERS = tuple(
    os.path.join(Path.home(), name)
    for name in (
        ".claude",
        ".codex",
        ".gemini",
        ".harnmem",
        ".memsearch",
        ".config/opencode",
        ".config/memtui",
        ".local/share/opencode",
        ".local/share/memtui",
        ".cache/memtui",
    )
) + tuple(own_folders())
DOWNLOAD_VARIABLES = ("HF_", "SSL_", "REQUESTS_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
MODEL_CACHE = REAL_ENV.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
GIT = shutil.which("git")
network = {"open": False}

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def guard(event, args):
    if event in ("open", "os.scandir", "os.listdir", "sqlite3.connect"):
        path = args[0]
        if isinstance(path, str | Path) and str(path).removeprefix("file://").startswith(AGENT_FOLDERS):
            raise RuntimeError(f"a test reached a real agent folder: {path}")
    elif event == "subprocess.Popen" and not GIT and str(args[1]).lstrip("['").startswith("git"):
        pytest.skip("needs git")
    elif event == "os.symlink" and not CAN_LINK and not str(args[1]).endswith("current"):  # those are pytest's
        pytest.skip("needs the right to make symlinks")
    elif event == "socket.connect" and isinstance(args[1], tuple) and not network["open"]:
        host = args[1][0]
        if host not in ("127.0.0.1", "::1", "localhost"):
            raise RuntimeError(f"a test reached the network: {args[1]}")


def can_link():
    """Windows allows it only to some users, and Wine only pretends to."""
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        os.symlink("anywhere", os.path.join(folder, "link"))
        return bool(os.listdir(folder))
    return False


CAN_LINK = can_link()
sys.addaudithook(guard)


def pytest_collection_modifyitems(items):
    for item in items:
        for reason, names in NOT_HERE.items():
            if item.name in names or item.originalname in names:
                item.add_marker(pytest.mark.skip(reason))


def write_text(path, text, encoding="utf-8", errors=None, newline=""):
    with open(path, "w", encoding=encoding, errors=errors, newline=newline) as file:
        return file.write(text)


def read_text(path, encoding="utf-8", errors=None):
    with open(path, encoding=encoding, errors=errors) as file:
        return file.read()


@pytest.fixture(scope="session")
def safe_programs(tmp_path_factory):
    """The whole PATH of a test: no installed agent is on it."""
    if os.name == "nt":  # there, a program needs the libraries beside it
        return Path(GIT).parent if GIT else tmp_path_factory.mktemp("bin")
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
    if os.name == "nt":
        environment |= {name: REAL_ENV[name] for name in ("SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP")}
        environment |= {name: value for name, value in REAL_ENV.items() if name.startswith("WINE")}  # or TLS fails
        # platformdirs asks the system for this folder, and so ignores LOCALAPPDATA.
        environment |= dict.fromkeys(("LOCALAPPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA"), home / "AppData" / "Local")
    if request.node.get_closest_marker("downloads"):
        if missing_extra():
            pytest.skip("needs the `semantic` extra")
        monkeypatch.setitem(network, "open", True)
        environment |= {k: v for k, v in REAL_ENV.items() if k.upper().startswith(DOWNLOAD_VARIABLES)}
        environment["HF_HOME"] = MODEL_CACHE
    for name in list(os.environ):
        if name != "PYTEST_CURRENT_TEST":
            monkeypatch.delenv(name)
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    if os.name == "nt":  # a test's files have the same bytes on every system
        monkeypatch.setattr(Path, "write_text", write_text)
        monkeypatch.setattr(Path, "read_text", read_text)
    monkeypatch.chdir(home)
    return home


@pytest.fixture(autouse=True)
def no_process_after_hooks(monkeypatch):
    """It would outlive the test, and write into its home meanwhile."""
    monkeypatch.setattr("memtui.engine.serving.idle.record_soon", lambda engine: None)


def pytest_collection_finish():
    gc.freeze()  # the tests and their modules, which each collection would otherwise go through


@pytest.fixture(autouse=True)
def few_open_files(monkeypatch, tests_run=itertools.count()):  # noqa: B008
    """Only garbage collection closes an engine's databases, and hooks and the app would exempt theirs from it."""
    monkeypatch.setattr(gc, "freeze", lambda: None)
    yield
    if next(tests_run) % 25 == 0:
        gc.collect()


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    """Runs a command that is killed at a step. False: it had fewer steps, and succeeded."""
    environment = {"HOME": str(tmp_path_factory.mktemp("home")), "PATH": "", "LANG": "C.UTF-8", "TZ": "UTC"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    words, root = [sys.executable, "-m", "tests.history.dying"], Path(__file__).parents[1]
    with subprocess.Popen(words, cwd=root, env=environment, **pipes) as process:

        def killed(step, *words, stdin="", cache_too=False):
            print(json.dumps([step, cache_too, words, stdin, os.getcwd(), dict(os.environ)]), file=process.stdin)
            process.stdin.flush()
            code = int(process.stdout.readline())
            assert code in (0, -signal.SIGKILL)
            return bool(code)

        yield killed
