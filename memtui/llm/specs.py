"""The names of back ends, which of them this machine offers, and where each sends text."""

import os
import re
from typing import NamedTuple

from memtui.errors import UsageError
from memtui.registry import AGENTS, BACKENDS, LABELS

APIS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
LOOPBACK = r"localhost|::1|127(\.\d+){3}"
AGENT_FORMS = [f"{name}[:{'PROVIDER/MODEL' if AGENTS[name].names_provider else 'MODEL'}]" for name in BACKENDS]
FORMS = f"{', '.join(AGENT_FORMS)}, anthropic:MODEL or openai:MODEL"
# The name becomes a program's argument, so it can be neither an option nor shell syntax.
MODEL_NAME = r"[\w/][\w.:/@+\[\]~-]*"


class Offer(NamedTuple):
    """A model that this machine can use, with a sentence on where the text goes."""

    spec: str
    label: str
    destination: str


def parse(spec: str) -> tuple[str, str]:
    """Split a spec into its back end and its model's name."""
    backend, colon, model = spec.partition(":")
    if backend in BACKENDS and not colon:
        return backend, ""
    is_whole = "/" in model or not _names_provider(backend)
    if backend in (*BACKENDS, *APIS) and re.fullmatch(MODEL_NAME, model) and is_whole:
        return backend, model
    raise UsageError(f"{spec!r} is not a model. Use {FORMS}.")


def _names_provider(backend: str) -> bool:
    return backend in AGENTS and AGENTS[backend].names_provider


def base_url(api: str) -> str:
    return os.environ.get(f"{api.upper()}_BASE_URL") or APIS[api]


def hostname(url: str) -> str | None:
    """Return the host in an HTTP address, or None if the address is malformed."""
    from urllib.parse import urlsplit

    try:
        parts = urlsplit(url)
        return parts.hostname if parts.scheme in ("http", "https") and parts.port != 0 else None
    except ValueError:
        return None


def host(api: str) -> str:
    """Return the host of an API's server, or raise UsageError if its address is malformed."""
    if name := hostname(base_url(api)):
        return name
    raise UsageError(f"{api.upper()}_BASE_URL must be an address such as http://localhost:11434/v1.")


def is_local(api: str) -> bool:
    return bool(re.fullmatch(LOOPBACK, host(api)))


def destination(spec: str) -> str:
    """Return a sentence on where the text goes, for the user who is about to pick this model."""
    backend, model = parse(spec)
    if backend in APIS:
        place = "the server on this machine" if is_local(backend) else "the server"
        return f"Text is sent, with secrets redacted, to {place} at {host(backend)}."
    provider = f"its provider {model.partition('/')[0]}" if _names_provider(backend) and model else None
    return (
        f"Text is sent, with secrets redacted, through your installed {LABELS[backend]} "
        f"to {provider or 'the provider that it is set up to use'}, on your account."
    )


def available() -> list[Offer]:
    """Return the models that PATH and the environment offer. It runs nothing and calls nobody."""
    from shutil import which

    labels = {agent: LABELS[agent] for agent in BACKENDS if which(agent)}
    if os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_AUTH_TOKEN"):
        labels["anthropic:claude-sonnet-5-6"] = "Anthropic API"
    if base_url("openai").rstrip("/") != APIS["openai"]:
        labels["openai:default"] = "OpenAI-compatible server (name the model if it serves several)"
    elif os.environ.get("OPENAI_API_KEY"):
        labels["openai:gpt-6.1-terra"] = "OpenAI API"
    offers = []
    for spec, label in labels.items():
        try:
            offers.append(Offer(spec, label, destination(spec)))
        except UsageError:  # a malformed address spoils only its own offer
            continue
    return offers
