"""Gemini CLI, which keeps a private memory for each folder that it is launched in."""

from memtui.integration import Agent, InstructionFiles, Integration, folder_from, part

FOLDER = folder_from("GEMINI_CLI_HOME", "~", ".gemini")
INTEGRATION = Integration(
    "gemini",
    "Gemini CLI",
    rank=80,
    variables=("GEMINI_CLI_HOME",),
    store=part(__name__, "store:GeminiStore"),
    instruction_files=InstructionFiles(("GEMINI.md",), ("GEMINI.md",), FOLDER),
    transcripts=part(__name__, "transcripts:READER"),
    usage=part(__name__, "usage:USE_READER"),
    agent=Agent(
        FOLDER,
        subagent_tools=("invoke_agent",),
        editing_tools=("write_file", "replace"),
        is_memory_file=part(__name__, "native_memory_paths:is_memory_file"),
        refuses_lists=True,
        hook_adapter=part(__name__, "hooks:adapt"),
    ),
    installer=part(__name__, "installer:GeminiInstaller"),
    backend=part(__name__, "backend:connect"),
    loading=part(__name__, "loading:GeminiLoader"),
)
