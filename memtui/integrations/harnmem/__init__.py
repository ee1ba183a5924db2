"""HarnMem's records, which several agents share."""

from memtui.integration import Integration, PromptPlugin, part

INTEGRATION = Integration(
    "harnmem",
    "HarnMem",
    rank=60,
    variables=("HARNMEM_HOME",),
    store=part(__name__, "store:HarnMemStore"),
    transcripts=part(__name__, "transcripts:READER"),
    copies_transcripts=True,
    plugin=PromptPlugin("opencode", "harnmem"),
    read_by=("claude", "codex", "opencode"),
)
