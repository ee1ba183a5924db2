"""Claude Code, whose memory the opencode-claude-memory plugin shares."""

from memtui.integration import Agent, InstructionFiles, Integration, PromptPlugin, folder_from, part
from memtui.memory import Scope

FOLDER = folder_from("CLAUDE_CONFIG_DIR", "~/.claude")
INTEGRATION = Integration(
    "claude",
    "Claude Code",
    rank=10,
    variables=("CLAUDE_CONFIG_DIR",),
    store=part(__name__, "store:ClaudeStore"),
    instruction_files=InstructionFiles(
        ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/AGENTS.md", ".claude/rules/*.md"),
        ("CLAUDE.md", "rules/*.md"),
        FOLDER,
        more_folders="claude_dirs",
    ),
    transcripts=part(__name__, "transcripts:READER"),
    usage=part(__name__, "usage:USE_READER"),
    agent=Agent(
        FOLDER,
        project_variable="CLAUDE_PROJECT_DIR",
        subagent_tools=("Agent", "Task"),
        editing_tools=("Write", "Edit", "MultiEdit"),
        is_memory_file=part(__name__, "native_memory_paths:is_memory_file"),
    ),
    installer=part(__name__, "installer:ClaudeInstaller"),
    backend=part(__name__, "backend:connect"),
    loading=part(__name__, "loading:ClaudeLoader"),
    plugin=PromptPlugin(
        "opencode", "opencode-claude-memory", (Scope.PROJECT,), part(__name__, "loading:plugin_indexes")
    ),
)
