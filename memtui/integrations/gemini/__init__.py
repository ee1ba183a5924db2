"""Gemini CLI, of which memtui knows the instruction files."""

from memtui.integration import InstructionFiles, Integration, folder_from, part

INTEGRATION = Integration(
    "gemini",
    "Gemini CLI",
    loading=part(__name__, "loading:GeminiLoader"),
    variables=("GEMINI_CLI_HOME",),
    instruction_files=InstructionFiles(("GEMINI.md",), ("GEMINI.md",), folder_from("GEMINI_CLI_HOME", "~", ".gemini")),
)
