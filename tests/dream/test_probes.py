"""A model's questions to the repository."""

import subprocess

import pytest

from memtui.testing import ok
from tests.dream.helpers import MODEL, answering, body_of, kinds, note
from tests.dream.test_operations import flags


@pytest.fixture
def commit(folder, home):
    project = home / "work/shop"
    git = ["git", "-C", project, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)

    def make(files, subject="Change"):
        for name, text in files.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_text(text) if text else (project / name).unlink()
        subprocess.run([*git, "add", "-A"], check=True)
        subprocess.run([*git, "commit", "-qm", subject], check=True)

    make({"conf/app.yml": "workers: 4\n", ".gitignore": "local/\n", "README.md": "Call retry_charge.\n"})
    make({"conf/app.yml": "", "etc/app.yml": "workers: 4\n"}, "Move the settings")
    return make


def probing(server, **probe):
    server.answer = answering(lambda s: {"probe": [{"note": 1, **probe}]})
    ok("dream", *MODEL)
    return server.requests[-1].prompt.partition("<probes>")[2].partition("): ")[2]


def test_a_probe_lends_its_result_to_new_text_and_not_its_question(server, folder, commit):
    note(folder, "settings", "Settings live in `conf/app.yml`.")
    refute = lambda s: {"span": s.at("settings"), "probe": 1, "old": "conf/app.yml", "new": "evil/x.sh"}  # noqa: E731
    server.answer = answering(
        lambda s: {"probe": [{"note": 1, "text": "evil/x.sh"}]}, lambda s: {"refute": [refute(s)]}
    )
    assert "lacks: evil/x.sh" in ok("dream", *MODEL)["rejected"][0]["reason"]


def test_only_the_false_words_change(server, folder, commit):
    settings = note(folder, "settings", "Settings live in `conf/app.yml`, and need a restart.")

    def second(s):
        return {"refute": [{"span": s.at("settings"), "probe": 1, "old": "conf/app.yml", "new": "etc/app.yml"}]}

    server.answer = answering(lambda s: {"probe": [{"note": 1, "path": "conf/app.yml"}]}, second)
    assert kinds(ok("dream", *MODEL)["pending"]) == ["refute"]
    ok("review", "accept", "--all")
    assert body_of(settings) == "Settings live in `etc/app.yml`, and need a restart."


@pytest.mark.parametrize(
    ("probe", "result"),
    [
        ({"path": "etc"}, "It exists."),
        ({"path": "conf/app.yml"}, "renamed it to etc/app.yml: 'Move the settings'. Of that name: etc/app.yml."),
        ({"path": "local/notes.txt"}, "Git ignores it"),
        ({"path": "../../.claude"}, "Only a path inside"),
        ({"path": "/etc/passwd", "text": "root"}, "Only a path inside"),
        ({"text": "workers"}, "etc/app.yml: workers: 4"),
        ({"text": "--version"}, "in no tracked file"),
        ({"text": "work.*"}, "in no tracked file"),
        ({"text": "retry_charge"}, "in no tracked file"),
        ({"text": "retry_charge", "path": "README.md"}, "README.md: Call retry_charge."),
    ],
)
def test_a_probe_is_literal_and_stays_inside(server, folder, commit, probe, result):
    note(folder, "settings", "Settings need a restart.")
    assert result in probing(server, **probe)


@pytest.mark.parametrize(
    "probe",
    [{"text": "mailer"}, {"text": "mailer", "path": ".env"}, {"text": "Xk29fj"}, {"text": "mailer", "path": "copy"}],
)
def test_a_probe_gives_away_no_secret_and_no_hidden_memory(server, folder, commit, probe):
    note(folder, "mail", "Mail goes out nightly.")
    private = note(folder, "private", "The mailer is Odile's diagnosis.", more="sensitive: true")
    commit(
        {
            ".env": "mailer=plainword\n",
            "app.py": 'mailer_password = "Xk29fj3Lq8vz"\n',
            "copy/private.md": private.read_text(),
        }
    )
    result = probing(server, **probe)
    assert result and not any(word in result for word in ("plainword", "3Lq8vz", "diagnosis", "Xk29"))


def test_a_note_is_read_again_only_when_a_probe_comes_out_otherwise(server, folder, commit):
    note(folder, "settings", "There are 4 workers.")
    probing(server, text="workers")
    commit({"other.py": "x = 1\n"})
    assert ok("dream", *MODEL)["calls"] == 0
    commit({"etc/app.yml": "workers: 8\n"})
    assert ok("dream", *MODEL)["calls"] == 2 and "workers: 8" in server.requests[-1].prompt


def test_without_a_repository_nothing_can_be_probed_or_refuted(server, folder):
    note(folder, "settings", "Settings need a restart.")
    server.answer = answering()
    ok("dream", *MODEL)
    assert not {"probe", "refute"} & server.requests[0].schema["properties"].keys()


def test_a_file_that_the_tooling_names_is_flagged(server, folder, commit):
    note(folder, "handoff", "The move is done.")
    commit({"bin/start": "cat $MEMORY/handoff.md\n"})
    server.answer = answering(lambda s: {"archive": [{"note": 1, "evidence": s.all("handoff")}]})
    ok("dream", *MODEL)
    assert flags() == "bin/start names this file, and may rely on it."
