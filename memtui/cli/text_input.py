"""Text that is typed for `add` and `edit`, on standard input or in the user's editor. A failure keeps it as a draft."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from memtui.cli.output import Advice, say
from memtui.engine import Engine, drafts, external_editor
from memtui.engine.describe import age
from memtui.engine.drafts import Draft, Subject
from memtui.errors import EXPECTED, MemtuiError, UsageError
from memtui.file_state import MAX_FILE_BYTES
from memtui.memory import Fields, Memory
from memtui.plan import Plan
from memtui.text import decode, trimmed


def body_from(path: str) -> str:
    with open(path, "rb") as file:
        return _checked(file.read(MAX_FILE_BYTES + 1))


@contextmanager
def with_typed_body(engine: Engine, subject: Subject, fields: Fields, *, keep: bool) -> Iterator[Fields]:
    """Yield the fields with the body from standard input. If the block fails to save them, `keep` leaves a draft."""
    draft, typed = Draft(engine.folders.data, subject), bytearray()

    def write_draft() -> None:
        if keep and typed.strip() and len(typed) <= MAX_FILE_BYTES:
            settable = {field: value for field, value in fields.given().items() if field in subject.start.given()}
            with suppress(OSError):
                draft.write(subject.start._replace(**settable, body=trimmed(decode(bytes(typed)))))

    try:
        if sys.stdin.isatty():
            say("Type the body, then press Ctrl+D (Ctrl+Z and Enter on Windows).")
            for line in sys.stdin.buffer:
                typed += line
                write_draft()
        else:
            typed += sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        yield fields._replace(body=_checked(bytes(typed)))
    except BaseException as error:
        write_draft()
        if keep:
            _discard_earlier_tries(engine, subject, bytes(typed))
        _leave(draft, error)
        raise
    if keep:
        draft.discard()
        _discard_earlier_tries(engine, subject, bytes(typed))


def edit_outside(engine: Engine, memory: Memory, save: Callable[[Memory, Fields], None], *, dry_run: bool) -> None:
    """Edit a memory in the user's editor. `save` gets the memory as it was when the typing began."""
    command = external_editor.editor_command(engine.settings)
    engine.editor.current(Plan(engine.state), memory)  # refuse a read-only memory before any typing
    editable = engine.stores[memory.store].editable(memory)
    draft = drafts.kept_for(engine.folders.data, memory.id)
    if draft and _continues(draft):
        draft.claim()
    else:
        draft = Draft(engine.folders.data, drafts.subject_of(memory, editable))
        draft.write()
    seen = draft.base(memory, editable)
    while True:
        try:
            save(seen, external_editor.edit(draft, command))
        except BaseException as error:
            if isinstance(error, UsageError) and sys.stdin.isatty() and _ask(f"{error} Edit it again? [Y/n]") == "y":
                continue
            _leave(draft, error)
            raise
        if dry_run and draft.changed:
            say(f"Your text is in {draft.path}")
            draft.release()
        else:
            draft.finish()
        return


def _continues(draft: Draft) -> bool:
    """Offer a kept draft back. A script is only told of it."""
    offer = f"You left an unsaved draft of this memory {age(draft.modified, short=False)}."
    if not sys.stdin.isatty():
        say(f"{offer} It stays in {draft.path}")
        return False
    answer = _ask(f"{offer} Continue it? [Y/n, or d to discard it]")
    if answer == "d":
        draft.discard()
    return answer == "y"


def _ask(question: str) -> str:
    """Return the answer's first letter: "y" for Enter alone, and nothing at the end of input."""
    say(question)
    reply = sys.stdin.readline().lower()
    return "y" if reply == "\n" else reply[:1]


def _leave(draft: Draft, error: BaseException) -> None:
    """Keep a draft that holds any typing, and have the error say where."""
    with suppress(*EXPECTED):
        if draft.changed:
            error.add_note(Advice(f"Your text is in {draft.path}"))
        elif draft.recovery_files:
            error.add_note(Advice(f"Edit it again, and your editor can recover {draft.recovery_files[0]}"))
        else:
            draft.discard()
    draft.release()


def _discard_earlier_tries(engine: Engine, subject: Subject, typed: bytes) -> None:
    """Remove the drafts that earlier runs with the same body left."""
    for draft in drafts.kept(engine.folders.data):
        if draft.subject.memory == subject.memory and draft.recovered().body == trimmed(decode(typed)):
            draft.discard()


def _checked(data: bytes) -> str:
    if len(data) > MAX_FILE_BYTES:
        raise MemtuiError("The body is over the limit of 8 MB for a memory file.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise MemtuiError(f"The body is not UTF-8 text (see byte {error.start}). Save it as UTF-8.") from None
