"""Generates the key and command references from the tables that the program itself uses."""

from pathlib import Path

from memtui.cli import parser
from memtui.cli.command_groups import TASKS, commands_of
from memtui.tui import keys

DOCS = Path(__file__).parent.parent / "docs"
MARK = "<!-- Generated from here on: python -m tests.reference -->\n"


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in line)} |\n" for line in lines)


def key_reference():
    keys.remap({})  # an app that ran earlier in this process leaves its own
    sections = {"Moving": [(f"`{shown}`", meaning) for shown, meaning in keys.MOVING]}
    sections |= {title: [(f"`{key.shown}`", key.help) for key in listed] for title, listed in keys.KEYS.items()}
    names = ", ".join(f"`{key.name}` (`{key.shown}`)" for key in keys.MAIN)
    tables = "".join(f"\n## {title}\n\n{table(['Key', 'Does'], rows)}" for title, rows in sections.items())
    return f"{tables}\n## Names for remapping\n\n{names}.\n"


def command_reference():
    def describe(name, settings):
        value = "|".join(settings.get("choices", ())) or settings.get("metavar") or name.lstrip("-").upper()
        if name.startswith("-"):
            return f"`{name}`" if "action" in settings and settings["action"] != "append" else f"`{name} {value}`"
        return f"`{value}{'...' * (settings.get('nargs') in ('+', '*'))}`"

    def section(name):
        command = parser.COMMANDS[name]
        rows = [(describe(option, settings), settings["help"]) for option, settings in command.options]
        opening = f"\n### {name}\n\n{command.help[0].upper()}{command.help[1:]}.\n"
        options = f"\n{table(['Argument', 'Meaning'], rows)}" if rows else ""
        return f"{opening}\n```sh\n{parser.EXAMPLES[name]}\n```\n{options}"

    contents = [(task, ", ".join(f"[`{name}`](#{name})" for name in commands_of(task))) for task in TASKS]
    tasks = (f"\n## {task}\n{''.join(map(section, commands_of(task)))}" for task in TASKS)
    return f"\n{table(['To', 'Commands'], contents)}{''.join(tasks)}"


def pages():
    for name, generated in (("keys.md", key_reference()), ("commands.md", command_reference())):
        yield DOCS / name, (DOCS / name).read_text("utf-8").partition(MARK)[0] + MARK + generated


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, "utf-8")
