"""Memory tools, memtui among them, use an agent as their model. Hooks import this, so it loads nothing else."""

import re

FOLDER = r"[\\/](?:memtui-model-|\.claude-mem[\\/]|\.codex[\\/]memories|\.memsearch\b)"
PROMPT = (
    r"(?i)<memtui-task>|Reply with one JSON object and nothing else|third-person note-taker"
    r"|^=== Transcript of a conversation|<observed_from_primary_session>|^#+ Dream: Memory Consolidation"
    r"|^(?:Hello,? memory agent|You are (?:now )?(?:acting as |performing )?(?:an?|the) [\w -]{0,30}"
    r"(?:memory[ -](?:extract|consolidat|writing|observer|agent)|claude-mem|auto-dream))"
)


def is_background(session_id: str, folder: str, first_prompt: str = "") -> bool:
    """Return whether a memory tool, and not a person, ran a conversation."""
    return session_id.startswith("ses_memtui") or bool(re.search(FOLDER, folder) or re.search(PROMPT, first_prompt))
