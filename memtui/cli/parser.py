"""Every command and option, as one table. Only the named command's parser is built."""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import partial
from typing import Any, NamedTuple

from memtui.cli.examples import EXAMPLES
from memtui.config import CHOICES, load_settings, own_folders
from memtui.errors import MemtuiError
from memtui.memory import PREDICATES, SCOPES
from memtui.registry import INSTALLERS, LOADING_AGENTS, PLUGINS, STORES

Option = tuple[str, dict[str, Any]]


def option(name: str, help: str, **settings: Any) -> Option:
    return name, {"help": help, **settings}


def flag(name: str, help: str) -> Option:
    return option(name, help, action="store_true")


def positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def last_day(text: str) -> str:
    """Return a date in ISO form, or nothing for "never"."""
    try:
        return "" if text.strip().lower() in ("never", "") else date.fromisoformat(text.strip()).isoformat()
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is neither a date such as 2030-12-31 nor 'never'") from None


def start(text: str) -> float:
    """Return the time that a `since:` filter with this value stands for."""
    from memtui.search.query import moment

    if (found := moment(text.strip().casefold())) is None:
        raise argparse.ArgumentTypeError(f"'{text}' is not a time such as 12h, 2w, today, yesterday or 2030-12-31")
    return found


class StoreNames:
    """The choices of a store. The settings are read only for a name that is not built in, or to list them all."""

    def __contains__(self, name: object) -> bool:
        return name in STORES or name in PLUGINS or name in _folder_names()

    def __iter__(self) -> Iterator[str]:
        yield from (*STORES, *PLUGINS)
        with suppress(MemtuiError, OSError):  # help must work with broken settings
            yield from _folder_names()


def _folder_names() -> list[str]:
    return [str(table["name"]) for table in load_settings(own_folders()).folders if "name" in table]


class Command(NamedTuple):
    handler: str  # module:function in this package; `main` answers hooks before any parsing
    help: str
    options: tuple[Option, ...] = ()


ID = option("id", "a memory's id, or any unique start of it", metavar="ID")
IDS = option("ids", "ids, or any unique start of each", metavar="ID", nargs="+")
PROJECT = option("--project", "any folder inside a project; selects it and the user scope", metavar="DIR")
STORE = option("--store", "only this store, as `memtui status` names it", choices=StoreNames(), metavar="STORE")
JSON = flag("--json", "print one JSON value and nothing else")
DRY_RUN = flag("--dry-run", "report what would change, and write nothing")
AGENT = option("agent", "which agent", choices=list(INSTALLERS))
FILTERS = (
    option("--scope", "only this scope", choices=SCOPES),
    option("--type", "only this type"),
    option(
        "--status",
        "only this status",
        choices=("active", "superseded", "archived", "legacy", "dead-link", "doubled-line", "all"),
    ),
)
FIELDS = (
    option("--name", "its name"),
    option("--description", "one line that says what it holds"),
    option("--type", "user, feedback, project or reference; in opencode2, a kind such as fact"),
    option("--tag", "a tag; repeat it for more", action="append"),
)
DESTINATION = (
    ID,
    option("--to-store", "default: the store that it is in", choices=StoreNames(), metavar="STORE"),
    option("--to-project", "default: the project that it is in, else the current one", metavar="DIR"),
    option("--to-scope", "default: project when --to-project is given, else its own", choices=SCOPES[:2]),
    DRY_RUN,
)
LINK = (
    option("id", "the memory that the link starts from", metavar="ID"),
    option("predicate", "how they relate", type=str.upper, choices=PREDICATES),
    option("target", "the memory that it points to", metavar="TARGET"),
    DRY_RUN,
)
MODEL = (
    option("--model", "such as claude, opencode, codex, anthropic:MODEL or openai:MODEL"),
    option("--max-calls", "most model calls in this run, retries included", type=positive, metavar="N"),
    option("--timeout", "most seconds for this run's model calls", type=positive, metavar="SECONDS"),
)
FINDINGS = (
    option("--kind", "only findings of this kind, each in full", metavar="KIND"),
    flag("--diff", "print each fix's diff"),
    option(
        "--keep",
        "the memory of a pair that stays, or those whose lines stay in a full index",
        metavar="ID",
        nargs="+",
        default=(),
    ),
    DRY_RUN,
)
SORTS = ("age", "title", "type", "scope", "store", "agent", "loads", "size", "use")
EVERY_STORE = (
    "context",
    "mcp",
    "purge",
    "sync",
    "export",
    "import",
)  # these cannot be narrowed, and must not seem to be
ALIASES = {"--run-dream": "dream", "--run-extract": "extract"}
COMMANDS = {
    "list": Command(
        "reading:list_memories",
        "list active memories",
        (
            *FILTERS,
            option("--sort", "default: age", choices=SORTS, default="age"),
        ),
    ),
    "show": Command("reading:show", "print one memory", (ID, flag("--around", "print the stored text around it"))),
    "use": Command("reading:use", "list how often agents opened, cited or were given each memory", FILTERS),
    "search": Command(
        "searching:search",
        "find memories, best first",
        (
            option("query", "words and filters; - reads one query per line", metavar="QUERY", nargs="+"),
            option("--limit", "most results (default: 20)", type=positive, default=20, metavar="N"),
            flag("--linked", "add memories one link away"),
            *FILTERS,
        ),
    ),
    "add": Command(
        "writing:add",
        "save a new memory, with its body from stdin",
        (
            *((name, settings | {"required": name != "--tag"}) for name, settings in FIELDS),
            option("--scope", "default: project, unless the store has only the user scope", choices=SCOPES[:2]),
            DRY_RUN,
        ),
    ),
    "edit": Command(
        "writing:edit",
        "change a memory; with no option, in $EDITOR",
        (
            ID,
            *FIELDS,
            option("--body-file", "a file with the new body; - is stdin", metavar="F"),
            option("--index-line", "its new line in MEMORY.md", metavar="LINE"),
            option("--expires", "the last day on which it is served, or never", type=last_day, metavar="DATE"),
            DRY_RUN,
        ),
    ),
    "rm": Command("writing:remove", "move memories to the trash", (IDS, DRY_RUN)),
    "trash": Command("reading:trash", "list the trash"),
    "restore": Command(
        "writing:restore",
        "bring back trashed, archived or legacy memories",
        (
            option("ids", "ids, or any unique start of each", nargs="*", metavar="ID"),
            option("--folder", "all files of a memory folder that is gone, its index included", metavar="DIR"),
            DRY_RUN,
        ),
    ),
    "archive": Command("writing:archive", "take memories out of use, and keep them as files", (IDS, DRY_RUN)),
    "park": Command("writing:park", "move memories' index lines to the second index", (IDS, DRY_RUN)),
    "unpark": Command("writing:park", "move parked lines back to the index", (IDS, DRY_RUN)),
    "pin": Command("writing:pin", "pin memories, so that dreams leave them alone", (IDS, DRY_RUN)),
    "unpin": Command("writing:pin", "take pins off", (IDS, DRY_RUN)),
    "link": Command("writing:link", "link two memories of one project", LINK),
    "unlink": Command("writing:link", "remove a link", LINK),
    "move": Command("writing:transfer", "move a memory to another project, scope or store", DESTINATION),
    "copy": Command("writing:transfer", "copy a memory to another project, scope or store", DESTINATION),
    "promote": Command(
        "writing:promote",
        "move memories into CLAUDE.md, AGENTS.md or a rules file",
        (
            IDS,
            option(
                "--to",
                "an instruction file, from the top of their project; it may be new",
                metavar="FILE",
                required=True,
            ),
            option(
                "--heading", "an existing or a new heading; default: each memory's own title", default="", metavar="H"
            ),
            DRY_RUN,
        ),
    ),
    "log": Command("reading:log", "list the journal", (option("operation", "show its diff", nargs="?"),)),
    "undo": Command(
        "writing:undo",
        "reverse an operation",
        (
            option("operation", "default: the newest one of yours not yet undone", nargs="?"),
            flag("--skip-conflicts", "reverse what still can be, and name the rest"),
            DRY_RUN,
        ),
    ),
    "dream": Command(
        "dreaming:dream",
        "consolidate the current project's memory (also: memtui --run-dream)",
        (
            flag("--all", "every project"),
            flag("--if-due", "only when enough time and conversations have passed"),
            option(
                "--apply",
                "checked: also a model's folds and dates that lose no fact; all: whatever is not flagged",
                choices=CHOICES["dream_apply"],
            ),
            *MODEL,
            DRY_RUN,
        ),
    ),
    "extract": Command(
        "extracting:extract",
        "learn lasting facts from the current project's conversations (also: memtui --run-extract)",
        (
            flag("--all", "every project"),
            option("--days", "go back this far, rather than to the 5 newest conversations", type=positive, metavar="N"),
            *MODEL,
            DRY_RUN,
        ),
    ),
    "source": Command("extracting:source", "print the conversation that a memory came from", (ID,)),
    "review": Command(
        "dreaming:review",
        "list, show, accept or reject what waits; the doctor's findings too, by id or kind",
        (
            option("action", "default: list them", nargs="?", choices=("show", "accept", "reject")),
            option("ids", "findings' ids", metavar="ID", nargs="*"),
            flag("--all", "all that wait; accept leaves pairs, conflicts, questions, promotions and large removals"),
            option("--answer", "with accept, the answer to one question", metavar="TEXT"),
            *FINDINGS,
        ),
    ),
    "evaluate": Command(
        "dreaming:evaluate",
        "score a dream, or extraction, on a labelled folder",
        (option("folder", "holds labels.json", metavar="FOLDER"), *MODEL),
    ),
    "project": Command(
        "projects:project",
        "list projects, name this one for sync, assign one to a folder, or create, rename or delete a named one",
        (
            option(
                "action", "default: list", nargs="?", choices=("list", "name", "assign", "create", "rename", "delete")
            ),
            option(
                "names",
                "name NAME, assign NAME DIR, create NAME, rename OLD NEW, delete NAME",
                metavar="NAME",
                nargs="*",
            ),
            option("--confirm", "for delete: the exact name again", metavar="NAME"),
            DRY_RUN,
        ),
    ),
    "doctor": Command(
        "doctor:doctor",
        "list findings, worst first; exits 1 while any remain",
        (
            flag("--fix", "apply the fixes that lose nothing"),
            option(
                "--accept", "apply these findings' fixes, whatever they are", metavar="FINDING", nargs="+", default=()
            ),
            option("--dismiss", "never show these findings again", metavar="FINDING", nargs="+", default=()),
            *FINDINGS,
        ),
    ),
    "loads": Command(
        "loads:loads",
        "show what agents load at the start, by file, and what it costs",
        (option("--agent", "all that this agent loads when launched in --project DIR", choices=list(LOADING_AGENTS)),),
    ),
    "history": Command(
        "history:history",
        "list every version of a memory, whoever wrote it",
        (
            ID,
            option("--show", "print this version's diff", metavar="VERSION"),
            option("--revert", "go back to this version", metavar="VERSION"),
            DRY_RUN,
        ),
    ),
    "activity": Command(
        "history:activity",
        "list what others changed since you last looked",
        (
            flag("--all", "also what you have seen"),
            option(
                "--since",
                "all from then on, seen or not: an age such as 12h or 2w, today, yesterday or a date",
                type=start,
                metavar="WHEN",
            ),
            option("--revert", "take this change back", metavar="CHANGE"),
            DRY_RUN,
        ),
    ),
    "purge": Command(
        "history:purge",
        "remove memories or a secret from the stores and from all our data, for good",
        (
            option("ids", "memories, present or trashed", metavar="ID", nargs="*"),
            flag("--secret", "read the text to remove from stdin"),
            flag("--yes", "do not ask"),
            DRY_RUN,
        ),
    ),
    "sync": Command(
        "syncing:sync",
        "exchange memory with your other machines, through a git repository",
        (
            option("--remote", "a private repository's address or path; it is remembered", metavar="URL"),
            option("--allow", "first let these files go, though they seem to hold secrets", metavar="FILE", nargs="+"),
            flag("--yes", "do not ask before the first sync"),
            DRY_RUN,
        ),
    ),
    "export": Command(
        "syncing:export",
        "write all memory to one archive of plain files",
        (option("file", "a zip file, or a tar file if it ends in .tar, .tar.gz or .tgz", metavar="FILE"), DRY_RUN),
    ),
    "import": Command(
        "syncing:import_",
        "merge an export into the memory here",
        (option("file", "a file that `export` wrote", metavar="FILE"), DRY_RUN),
    ),
    "context": Command(
        "serving:context",
        "print the text that an agent is given",
        (
            option("--query", "what it is given for this prompt, rather than at the start", metavar="TEXT"),
            option("--agent", "leave out what this agent loads by itself", choices=list(INSTALLERS)),
            option("--subagent", "with --query: recall from this subagent's own memory", metavar="NAME"),
        ),
    ),
    "mcp": Command(
        "serving:mcp",
        "serve memory tools over stdio",
        (flag("--read-only", "offer no tool that writes"), option("--agent", "its name in the journal")),
    ),
    "hook": Command("", "answer an agent's hook; always exits 0", (AGENT,)),
    "install": Command(
        "serving:install",
        "wire an agent up to memtui",
        (AGENT, flag("--on-idle", "also learn and dream in the background"), flag("--yes", "do not ask"), DRY_RUN),
    ),
    "uninstall": Command("serving:uninstall", "reverse install", (AGENT, DRY_RUN)),
    "watch": Command("serving:watch", "keep the index and the model warm, and run what is due"),
    "index": Command(
        "searching:index",
        "bring the cache up to date",
        (flag("--semantic", "turn search by meaning on and fetch its model"),),
    ),
    "status": Command("status:status", "show stores, counts, where we looked, the model and the last runs"),
    "completion": Command(
        "launch:completion",
        "print a shell completion script",
        (option("shell", "which shell", choices=("bash", "zsh", "tcsh")),),
    ),
}


class MainParser(argparse.ArgumentParser):
    def format_help(self) -> str:
        from memtui.cli.command_groups import overview

        return overview()


def build(only: str | None = None) -> argparse.ArgumentParser:
    # Asking for the terminal's width imports shutil, which a search has no time for.
    formatter = partial(argparse.RawDescriptionHelpFormatter, width=80)
    parser = MainParser(formatter_class=formatter, prog="memtui")
    parser.set_defaults(handler="launch:launch")
    parser.add_argument("--demo", action="store_true", help="open the app on a throw-away sample home")
    parser.add_argument("--project", metavar="DIR", help="open the app on this folder's project")
    for alias, name in ALIASES.items():
        parser.add_argument(alias, action="store_true", help=f"the same as the {name} command")
    parser.add_argument("--version", action="store_const", dest="handler", const="launch:version", help="print it")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", parser_class=argparse.ArgumentParser)
    for name, command in COMMANDS.items():
        if only in (None, name):
            sub = commands.add_parser(
                name, help=command.help, description=command.help, allow_abbrev=False, formatter_class=formatter
            )
            sub.epilog = "example:\n  " + EXAMPLES[name].replace("\n", "\n  ")
            sub.set_defaults(handler=command.handler)
            for argument, settings in (*command.options, PROJECT, JSON, *[STORE] * (name not in EVERY_STORE)):
                sub.add_argument(argument, **settings)
    return parser


def parse(argv: list[str]) -> argparse.Namespace:
    for alias, command in ALIASES.items():
        if alias in argv and argv[0] not in COMMANDS:
            argv = [command, *(word for word in argv if word != alias)]
    named = argv[0] if argv and argv[0] in COMMANDS else None
    if named == "search":  # a leading space tells argparse that `-word` is part of the query
        argv = [f" {word}" if word[:1] == "-" and word[1:2] not in "-" and word != "-h" else word for word in argv]
    parser = build(named)
    options = parser.parse_args(argv)
    if options.command and not named:
        parser.error(f"options follow the command: memtui {options.command} ...")
    return options
