"""Tell from a server's count of tokens that it cut the prompt, as Ollama does without a word."""

import re

CURE = (
    "Give the model a context of 16,384 tokens or more: start Ollama with OLLAMA_CONTEXT_LENGTH=16384 (or set num_ctx "
    "in a Modelfile) or llama-server with -c 16384, or raise the context length in LM Studio."
)
SMALLEST_CONTEXT = 500  # a lower count is a placeholder, or leaves out what the server had cached
MOST_CHARS_PER_TOKEN = 5
USUAL_CONTEXTS = (2048, 4096, 8192, 16_384)


def is_cut(text: str, counts: list[int]) -> bool:
    """Return whether the prompt was surely cut. `counts` has the tokens read in each try, the second being longer."""
    read = counts[-1]
    if len(counts) > 1 and is_at_a_limit(counts[:1]) and read <= counts[0]:
        return True
    # Every word and every number takes a token at least.
    return SMALLEST_CONTEXT <= read < min(len(re.findall(r"[^\W_]+", text)), len(text) / MOST_CHARS_PER_TOKEN)


def is_at_a_limit(counts: list[int]) -> bool:
    """Return whether a first try filled a usual context. That may be chance, which a second, longer try shows."""
    return len(counts) == 1 and any(-1 <= counts[0] - size <= 4 for size in USUAL_CONTEXTS)
