"""Every key, in one table that feeds the bindings, the key bar, the help, the palette and the manual."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from textual.binding import Binding, BindingType

from memtui.errors import UsageError


class Key(NamedTuple):
    """A key, with its action and the words for it."""

    keys: str
    action: str  # a method of the screen, or module.function under flows/
    label: str
    help: str
    bar: int = 0  # shown in the key bar if not 0; the highest numbers go first when room is short
    id: str = ""  # its name, where that is not its label

    @property
    def name(self) -> str:
        """Return what the [keys] table of the config calls it."""
        return self.id or re.sub(r"[^a-z ]", "", self.label.lower()).replace(" ", "_")

    @property
    def shown(self) -> str:
        first = _remapped.get(self, self.keys).split(",")[0] or "ctrl+p"  # with no key left, it is in the palette
        return SHOWN.get(first, first.replace("ctrl+", "^"))

    @property
    def call(self) -> str:
        """Return its action as Textual runs it."""
        return f"flow('{self.action}')" if "." in self.action and "(" not in self.action else self.action


SHOWN = {"escape": "esc", "backspace": "bksp"}
KEY_NAME = r"[^\s,]|((ctrl|alt|shift)\+)*(\w|f\d\d?|space|enter|escape|backspace|delete|insert|left|right)"
MOVING_KEYS = ("j", "k", "g", "G", "ctrl+p")
MOVING = (
    ("↑ ↓ j k", "Move"),
    ("g G", "First, last"),
    ("pgup pgdn", "Move a page"),
    ("tab", "Next pane"),
    ("^p", "Command palette, themes included"),
    ("^c", "Quit from any screen; asks first if something is not saved"),
)
BACK = Key("escape,q", "close", "back", "Go back", 1)
UNDO = Key("u", "undo", "undo", "Undo your last change", 3)
QUIT_ANYWHERE = Binding("ctrl+c", "app.quit")  # without priority, so that it still copies a selection
HELP = Key("?", "help", "help", "Show these keys", 1)
KEYS = {
    "Views": (
        Key("i", "view('inbox')", "inbox", "Inbox: everything that waits for a decision"),
        Key("B", "view('context')", "context", "Context: what each agent loads here, and its cost", id="what_loads"),
        Key("H", "view('activity')", "activity", "Activity: what agents and you changed, and the trash"),
        Key("]", "step_view(1)", "next view", "Go to the next view"),
        Key("[", "step_view(-1)", "previous view", "Go to the previous view"),
        Key("p", "pick_place", "projects", "Go to a project, scope or store", 3),
    ),
    "Finding": (
        Key("/", "search", "search", "Search as you type; the arrows move through the results", 1),
        Key("f", "navigating.pick_filter", "filter", "Filter by loading, use, review, type, age, size and more", 6),
        Key("s", "navigating.pick_order", "sort", "Sort by any column, or the other way round", 9),
        Key("escape", "back_out", "clear", "Clear the search, then the marks, then the filters", 1),
        Key("enter", "enter", "open", "Read the memory full screen"),
        Key("v", "navigating.view_stored", "stored text", "View the file as it is stored, around this memory", 16),
        Key("o", "navigating.follow_link", "links", "Follow a link, a backlink or a similar memory", 10),
        Key("backspace", "go_back", "back", "Return to where you followed a link from"),
        Key("c", "extracting.show_source", "conversation", "Open the conversation that this memory came from"),
        Key("y", "navigating.copy", "copy", "Copy the body, path or id", 11),
    ),
    "Changing": (
        Key("n", "editing.new", "new", "New memory"),
        Key("e", "editing.edit", "edit", "Edit in the built-in form", 2),
        Key("E", "editing.edit_outside", "$EDITOR", "Edit in your own editor"),
        Key("ctrl+r", "draft_recovery.recover", "drafts", "Continue or discard text that was typed and never saved"),
        Key("r", "editing.rename", "rename", "Rename, repairing index lines and links"),
        Key("w", "triaging.triage", "triage", "Go through the listed memories one by one, with a key for each", 2),
        Key("Y", "organising.retype", "type", "Change the type", 4),
        Key("space", "mark", "mark", "Mark or unmark; what you do next acts on all marks"),
        Key("a", "mark_all", "mark all", "Mark everything listed, or unmark it"),
        Key("d,delete", "organising.trash", "trash", "Move to the trash", 2),
        Key("u", "organising.undo", "undo", "Undo your last change"),
        Key("*", "organising.pin", "pin", "Pin or unpin; dreams leave pinned memories alone"),
        Key("L", "organising.link", "link", "Link to another memory, or remove a link"),
        Key("m", "organising.move", "move", "Move or copy to another project, scope or store", 5),
        Key("C", "promoting.promote", "promote", "Move into CLAUDE.md, AGENTS.md or a rules file"),
        Key("A", "organising.archive", "archive", "Archive, or bring back an archived or legacy memory", 2),
        Key("b", "organising.park", "park", "Move its index line to the second index, or back", 2),
    ),
    "Looking after": (
        Key("D", "dreaming.dream", "dream", "Dream: find copies, dead index lines and contradictions", 2),
        Key("X", "extracting.extract", "extract", "Learn lasting facts from recent conversations", 15),
        Key("U", "syncing.sync", "sync", "Sync with your other machines; the first time, set that up"),
        Key("R", "view('inbox', 'proposals')", "review", "Open the Inbox at the proposals that wait"),
        Key("M", "models.pick_model", "model", "Choose a model for dreams and extraction, or none"),
        Key("!", "view('inbox')", "doctor", "Open the Inbox at the worst of what is wrong"),
        Key("h", "navigating.show_versions", "versions", "See every version of this memory"),
        Key("K", "purging.purge", "purge", "Remove this memory, or a secret in it, for good"),
        Key("W", "view('context', 'given')", "agent's view", "Wire an agent up, and see what it is given"),
        Key("t", "view('activity', 'trash')", "trash can", "Open the trash, in Activity"),
        Key("J", "view('activity', 'journal')", "journal", "Open the journal of changes, in Activity"),
        Key("P", "projects.manage_projects", "manage projects", "Assign a folder; create, rename or delete a project"),
        Key("S", "models.enable_meaning", "meaning", "Turn on search by meaning"),
        Key("I", "store_index_command.run_follow_up", "reindex", "Run a store's own index command after a change"),
        Key("T", "appearance.switch_theme", "theme", "Switch between light and dark"),
        Key("z", "appearance.switch_layout", "layout", "Put the preview beside or below the list, or hide it"),
        Key("?", "show('help.HelpScreen')", "help", "Show these keys", 1),
        Key("q", "quit", "quit", "Quit", 1),
    ),
    "Inbox": (
        Key("1", "keep(0)", "keep left", "Of a pair, keep the first", 1),
        Key("2", "keep(1)", "keep right", "Of a pair, keep the second", 1),
        Key("a", "accept", "accept", "Accept, answer or keep it, or take that back; on a heading, its group", 1),
        Key("c,e", "combine", "combine", "Combine a pair, or edit a proposed text or the memory", 2),
        Key("x", "reject", "reject", "Reject it for good, mark a pair as distinct, or revert what an agent wrote", 1),
        Key("A", "accept_suggested", "accept suggested", "Accept all routine fixes that are not flagged", 2),
        Key("ctrl+s,w", "apply", "apply", "Write the decisions, as one change", 1),
        Key("enter", "open", "open", "Unfold or fold a group; go to the memory of a doctor's finding, or else zoom", 2),
        Key("space", "mark", "mark", "Mark or unmark it, or its group; a decision then holds for all marks", 5),
        Key("/", "search", "search", "Narrow the list as you type", 5),
        Key("s", "accept_alike", "accept group", "Accept all of this kind that are not flagged, or go on"),
        Key("n", "next_open", "next open", "Go to the next that is not decided"),
        Key("right", "fold(False)", "unfold", "Unfold the group"),
        Key("left", "fold(True)", "fold", "Fold the group"),
        Key("z", "zoom", "zoom", "Show it on the whole screen, or the list again"),
        Key("f", "fix", "fix now", "Apply this fix at once; for a full index, choose the lines to park"),
        Key("F", "fix_all", "fix all safe", "Apply every fix that loses nothing"),
        UNDO,
        BACK,
    ),
    "Context": (
        Key("a", "next_agent", "next agent", "Show what the next agent loads", 1),
        Key("/", "try_prompt", "try a prompt", "See what is recalled for a prompt; an empty one shows the start", 2),
        Key("f", "fix", "make room", "Choose which lines of this index to park", 1),
        Key("b", "park", "park", "Move this line to the second index", 1),
        Key("C", "promote", "promote", "Move this line's memory into CLAUDE.md, AGENTS.md or a rules file", 2),
        Key("<,shift+up", "move('UP')", "up", "Move this line up", 2),
        Key(">,shift+down", "move('DOWN')", "down", "Move this line down", 2),
        Key("^", "move('TOP')", "to the top", "Move this line to the top, far from the cut-off", 5),
        Key("space", "mark", "mark", "Mark or unmark a line; park, promote and move act on all marks", 5),
        Key("enter", "open", "open", "List or hide an index's lines; go to a memory, a file or a project", 5),
        Key("w", "wire_up", "wire up", "Add memtui to this agent's settings, after a look at the change", 1),
        UNDO,
        BACK,
    ),
    "Activity": (
        Key("r", "revert", "revert", "Take an agent's change back, undo an operation, or restore from the trash", 1),
        Key("K", "purge", "purge", "Remove for good what it put in the trash", 2),
        Key("c", "conversation", "conversation", "Open the conversation behind it", 5),
        Key("enter", "visit", "go to", "Go to the memory", 6),
        Key("space", "mark", "mark", "Mark or unmark; revert and purge act on all marks", 2),
        Key("a", "mark_all", "mark all", "Mark everything listed, or unmark it"),
        Key("n", "next_new", "next new", "Go to the next change that you have not seen", 2),
        Key("s", "seen", "seen", "Count the marked changes as seen, or else all that are listed"),
        Key("/", "search", "search", "Search titles, changed lines, trashed text, who and which day"),
        Key("f", "next_part", "part", "Show only agents' changes, the journal or the trash, or all again"),
        UNDO,
        BACK,
    ),
    "Activity: the trash": (Key("enter", "visit", "restore", "Restore the memory, with its index line, as r does"),),
    "Activity: the journal": (Key("u", "undo", "undo this", "Undo this operation; on an undo, do it again"),),
    "Versions": (
        Key("r", "revert", "go back to this", "Go back to this version", 1),
        Key("c", "conversation", "conversation", "Open the conversation behind it", 1),
        Key("enter", "visit", "go to", "Go to the memory", 2),
        UNDO,
        BACK,
    ),
    "Triage": (
        Key("space,enter", "decide('kept')", "keep", "Keep it as it is", 1),
        Key("e", "edit", "edit", "Edit it, and go on once it is saved", 1),
        Key("b", "decide('parked')", "park", "Move its index line to the second index", 1),
        Key("A,a", "decide('archived')", "archive", "Archive it", 1),
        Key("C", "promote", "promote", "Move it into an instructions file, which is asked for once", 1),
        Key("d,delete", "decide('trashed')", "trash", "Move it to the trash", 1),
        Key("n,right", "decide('skipped')", "skip", "Leave it for the next time", 5),
        Key("v", "stored_text", "stored text", "View the file as it is stored"),
        UNDO,
        HELP._replace(bar=4),
        BACK,
    ),
    "Form": (
        Key("ctrl+s", "save", "save", "Save", 1),
        Key("tab", "next_field", "next field", "Next field", 1),
        Key("escape", "close", "cancel", "Cancel", 1),
    ),
}
MAIN = (*KEYS["Views"], *KEYS["Finding"], *KEYS["Changing"], *KEYS["Looking after"])


def _named(*names: str) -> tuple[Key, ...]:
    return tuple(key for name in names for key in MAIN if key.name == name)


FOOTER = _named("search", "filter", "sort", "edit", "triage", "projects", "help", "quit")
FOR_MARKS = _named("archive", "park", "trash", "move", "type", "triage", "clear", "help")
READING = (*(key for key in MAIN if key.name in ("edit", "links", "stored_text", "copy")), BACK)
TYPING = (
    Key("enter", "leave_search", "to the results", "", 1),
    Key("escape", "clear_search", "clear", "", 1),
)


_remapped: dict[Key, str] = {}


def bindings(keys: tuple[Key, ...]) -> list[BindingType]:
    """Return bindings with priority, so that Enter and Escape reach us even from inside a text field."""
    return [Binding(key.keys, key.call, key.label, priority=True, id=key.name if key in MAIN else None) for key in keys]


def remap(chosen: Mapping[str, str]) -> None:
    """Check the user's keys, and show them from now on. Each wins over another action's usual key."""
    named = {key.name: key for key in MAIN}
    if unknown := chosen.keys() - named.keys():
        raise UsageError(f"Unknown key '{min(unknown)}' under [keys] in config.toml. The keys are: {', '.join(named)}.")
    taken = dict.fromkeys(MOVING_KEYS, "moving")
    for name, choice in chosen.items():
        for pressed in choice.split(","):
            if not re.fullmatch(KEY_NAME, pressed):
                raise UsageError(f"'{pressed}' under [keys] in config.toml is not a key such as x, ctrl+x or f2.")
            if taken.setdefault(pressed, name) != name:
                raise UsageError(f"Under [keys] in config.toml, '{pressed}' is both {taken[pressed]} and {name}.")
    _remapped.clear()
    for name, key in named.items():
        _remapped[key] = chosen.get(name) or ",".join(usual for usual in key.keys.split(",") if usual not in taken)


def of(name: str) -> str:
    """Return the key to press for an action of the main screen, for messages."""
    return next(key.shown for key in MAIN if key.name == name)
