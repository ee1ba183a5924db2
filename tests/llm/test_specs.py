import pytest

from memtui.errors import UsageError
from memtui.llm import available, destination


@pytest.mark.parametrize(
    "spec",
    ["", "gpt", "openai", "anthropic:", "claude:", "opencode:m", "codex:--yolo", "claude:a&b", "openai:a\n"],
)
def test_a_bad_spec_lists_the_forms(make, spec):
    with pytest.raises(UsageError, match=r"opencode\[:PROVIDER/MODEL\].*openai:MODEL"):
        make(spec)


@pytest.mark.parametrize("spec", ["claude:opus[1m]", "opencode:a/b/c", "codex", "openai:qwen3:8b", "openai:/m/x.gguf"])
def test_a_good_spec_has_a_destination(spec):
    assert destination(spec).startswith("Text is sent")


def test_offers_come_from_the_environment(monkeypatch):
    assert available() == []
    monkeypatch.setenv("ANTHROPIC_API_KEY", "k")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://me:hunter2@localhost:11434/v1")
    anthropic, local = available()
    assert "api.anthropic.com" in anthropic.destination
    assert "on this machine" in local.destination
    assert "hunter2" not in str(local)


@pytest.mark.parametrize("url", ["localhost:11434", "http://[", "http://host:port/v1"])
def test_a_malformed_address_is_named_and_not_offered(monkeypatch, url):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    assert available() == []
    with pytest.raises(UsageError, match="OPENAI_BASE_URL"):
        destination("openai:m")


def test_a_name_that_only_starts_like_loopback_is_not_called_local(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1.example.com/v1")
    assert "this machine" not in destination("openai:m")
