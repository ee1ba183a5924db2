"""What the Inbox calls each kind of finding, and in which order it lists them."""

from typing import NamedTuple

from memtui.review.finding import Code


class Kind(NamedTuple):
    """How the Inbox presents one code of finding."""

    title: str
    meaning: str = ""
    suggested: bool = True  # one key accepts it with other kinds; the rest need a look


KINDS = {
    Code.DELETED_STORE: Kind("Deleted folder", "Someone removed a whole memory folder. The history has it.", False),
    Code.SECRET: Kind("Secrets", "A key, token or password stands in a memory.", False),
    Code.HIDDEN_TEXT: Kind("Hidden text", "A model reads characters here that you cannot see.", False),
    Code.CONFLICT: Kind("Sync conflicts", "A merge or a sync left two versions.", False),
    Code.REMOVAL: Kind("Many removed", "Sync waits, since over a quarter of a folder would go.", False),
    Code.ARRIVAL: Kind("From elsewhere", "Another machine changed what reaches every project.", False),
    Code.INDEX_HANGS: Kind("Index too long"),
    Code.UNREADABLE: Kind("Unreadable", "memtui cannot read these, and the agent may not either."),
    Code.LOST_PROJECT: Kind("Left behind", "A folder was moved or renamed, and its memories were not.", False),
    Code.SPLIT_MEMORY: Kind("Split memory", "One project's memories lie in several folders.", False),
    Code.MISPLACED: Kind("Misplaced", "These lie where no agent looks.", False),
    Code.IGNORED_SETTING: Kind("Ignored setting", "The agent passes over a setting for its memory folder."),
    Code.MEMORY_OFF: Kind("Memory switched off", "A setting keeps the agent from loading what it has saved."),
    Code.CUT_OFF: Kind("Cut off", "An agent loads only part of these files, or skips them."),
    Code.BROKEN_IMPORT: Kind("Broken imports", "An instruction file imports what the agent cannot reach."),
    Code.SHARED_STORE: Kind("Shared folder", "Unrelated projects write to one memory folder."),
    Code.REPEATED: Kind("Said again", "You had to repeat what is saved already.", False),
    Code.NOT_LOADED: Kind("Index too long", "The agent stops reading these indexes before their end."),
    Code.INDEX_FULL: Kind("Index nearly full", "What the agent saves next may not load."),
    Code.WRITTEN: Kind("Written by agents", "Agents or other programs wrote these, and no one has checked.", False),
    Code.ASK: Kind("Questions", "Nothing settles these. Your answer is saved in the memory, for the next dream."),
    Code.CORRECT: Kind("Conflicts", "A later passage overrules an earlier one, which is struck or mended."),
    Code.REFUTE: Kind("Refuted by the code", "The last commit shows some words to be false."),
    Code.CONTRADICTS_INSTRUCTIONS: Kind("Against instructions", "A memory and an instruction file disagree.", False),
    Code.SUPERSEDE: Kind("Superseded", "A memory is declared replaced, and goes to the archive."),
    Code.ARCHIVE: Kind("Finished work", "Archived notes no longer load. They stay searchable, and can be restored."),
    Code.EXPIRED: Kind("Expired", "Their last day has passed, so they go to the archive."),
    Code.SIMILAR: Kind("Look-alikes", "Two memories may say the same, or disagree. Choose for each pair."),
    Code.HIDDEN_INSTRUCTIONS: Kind("Hidden instructions", "The agent loads another file in their place."),
    Code.IGNORED_INSTRUCTIONS: Kind("Ignored instructions", "An agent that you use here does not read these."),
    Code.UNAPPROVED_IMPORT: Kind("Unapproved imports", "They lie outside the launch folder, so they do not load."),
    Code.CAME_BACK: Kind("Came back", "An agent has saved again what you trashed.", False),
    Code.CREATE: Kind("New memories", "These are saved only if you accept them."),
    Code.EDIT: Kind("Edits", "An agent asks to change these."),
    Code.TRASH: Kind("Deletions", "An agent asks to trash these."),
    Code.LINK: Kind("Links", "An agent asks to link or unlink these."),
    Code.FOLD: Kind("Fold", "Text moves, unchanged, to the memory on its subject. An emptied memory is archived."),
    Code.CONDENSE: Kind("Condense", "History is cut, and what still holds stays. The archive keeps the whole text."),
    Code.REHOOK: Kind("Hooks", "An index line or a description says what the memory holds now."),
    Code.DATES: Kind("Dates", 'Phrases such as "yesterday" become the days that they meant.'),
    Code.DISTIL: Kind("From journals", "A lasting fact is copied out of a journal, which stays as it is."),
    Code.PROMOTE: Kind("Promote", "A rule moves to the project's instructions. Each needs its own yes."),
    Code.COPY: Kind("Copies", "One of several exact copies stays."),
    Code.UNINDEXED: Kind("Not in the index", "No index lists these, and that looks like an accident."),
    Code.DEAD_LINK: Kind("Dead index lines", "They point to files that do not exist."),
    Code.DOUBLED_LINE: Kind("Doubled index lines", "The index lists these files more than once."),
    Code.NOT_UTF8: Kind("Not UTF-8", "The agent reads some of their characters wrongly."),
    Code.MISREAD_HEADER: Kind("Misread headers", "The agent's own tool reads or rewrites these headers wrongly."),
    Code.STALE_HOOK: Kind("Stale descriptions", "A description or an index line no longer fits its memory."),
    Code.STALE_CODE: Kind("Code that is gone", "These name code that was removed after they were written.", False),
    Code.STALE_PATH: Kind("Paths that are gone", "These name files that were removed or renamed since.", False),
    Code.BROKEN_LINK: Kind("Broken links", "They lead to a trashed or misspelt memory."),
    Code.REPEATS_INSTRUCTIONS: Kind("Repeat instructions", "An instruction file says the same already.", False),
    Code.DIARY: Kind("Diaries", "These have grown by one entry after another."),
    Code.EMPTY_HEADINGS: Kind("Empty headings", "Nothing stands under them."),
    Code.STALE_LOCK: Kind("Stale locks", "Programs that have stopped left these."),
    Code.PROMOTION: Kind("For all projects", "Several projects hold the same preference.", False),
}
PLACES = {code: place for place, code in enumerate(KINDS)}


def kind_of(code: Code) -> Kind:
    return KINDS.get(code) or Kind(code.capitalize())
