"""Claude Code, whose memory the opencode-claude-memory plugin shares."""

from memtui.integration import Agent, Integration, Plugin, folder_from, part

INTEGRATION = Integration(
    "claude",
    "Claude Code",
    variables=("CLAUDE_CONFIG_DIR",),
    store=part(__name__, "store:ClaudeStore"),
    transcripts=part(__name__, "transcripts:READER"),
    agent=Agent(
        folder_from("CLAUDE_CONFIG_DIR", "~/.claude"),
        project_variable="CLAUDE_PROJECT_DIR",
        subagent_tools=("Agent", "Task"),
    ),
    installer=part(__name__, "installer:ClaudeInstaller"),
    backend=part(__name__, "backend:connect"),
    loading=part(__name__, "loading:ClaudeLoader"),
    plugin=Plugin("opencode", "opencode-claude-memory", ("project",), part(__name__, "loading:plugin_indexes")),
)
