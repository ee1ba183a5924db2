"""The kind of store that is any folder of Markdown with no index. Every command imports this, and little else."""

import os
from collections.abc import Iterable, Mapping
from stat import S_ISDIR
from typing import TYPE_CHECKING, Any

from memtui.config import Settings
from memtui.errors import MemtuiError, Unsupported, UsageError
from memtui.memory import Collection, Fields, Memory, Scope, Word
from memtui.plan import Plan
from memtui.projects import checkout_of, project_root, real_folder
from memtui.stores.abilities import Portable, RestoreData
from memtui.stores.contract import Store
from memtui.stores.files import BLOCKED, STAMP_SHIFTS, Stamp, is_inside, may_be, name_in, scan
from memtui.stores.instruction_files import may_follow
from memtui.stores.sectioned import SectionedStore

if TYPE_CHECKING:
    from memtui.stores.sections import Document, Section

MAIN = "memory"  # the portable name of a project's, or the user's, usual collection
OUTWARD = "A symlink leads {} out of its repository. To allow that, add its target to trusted_memory_dirs."


class Unit(Word):
    """What one memory is, in a folder of Markdown."""

    FILE = "file"
    SECTION = "section"


class MarkdownFolderStore(SectionedStore, Portable):
    """Folders of Markdown files, in which a memory is a file or a section. It writes no index, and no header unasked.

    A subclass sets `name`, and writes `search_paths` and `collections`. For a folder at a fixed place in each project,
    `collections_in` does the work of the latter. That gives reading, editing, the trash, the archive and the repair of
    links. `collection_named` adds new memories and sync. The attributes below, and the methods under "What a subclass
    may decide", adapt it to a tool.

    In a repository, it follows no symlink that leads out of it, unless `trusted_memory_dirs` has the target.
    """

    unit: str = Unit.FILE
    suffixes: tuple[str, ...] = (".md",)  # of the files that it shows
    reads_headers = False  # front matter gives a file's name, description, type, tags and `sensitive` mark
    header_fields: tuple[str, ...] = ()  # of `Fields`: those that it may add to a header, or start one for
    word_separator = " "  # in the file names that it makes
    links_by_title = False  # its tool looks a [[link]] up by title before it tries the names of files

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.holds = self.holds | set(self.header_fields)
        self.other_collections: list[Collection] = []  # of the stores before this one, as the last refresh found them

    # What a subclass may decide. A `name` is a path within the collection, with forward slashes.

    def enters(self, collection: Collection, name: str) -> bool:
        """Return whether to look in this sub-folder. Dot folders are never entered."""
        return True

    def shows(self, collection: Collection, name: str) -> bool:
        """Return whether this file, in a folder that is entered, holds memories. Dot files never do."""
        return True

    def why_read_only(self, collection: Collection, name: str) -> str | None:
        """Return why this file must stay as it is, as a sentence that can follow a colon. None: it may change."""
        return None

    def is_sensitive(self, collection: Collection, name: str) -> bool:
        """Return whether this file is for the user alone, and must reach no agent, model or other machine."""
        if collection.home and is_inside(collection.root, collection.home):
            return False  # there, `exclude` acts on the whole project
        return any(is_inside(collection.root, real_folder(folder)) for folder in self.settings.exclude)

    def rules(self, collection: Collection) -> str:
        """Return any text that changes when a file would be read in another way, so that the cache reads it again.

        It is asked for on every command. The content of a tool's settings file serves well, and needs no parsing.
        """
        return ""

    def has_own_dream(self, collection: Collection) -> bool:
        """Return whether the tool consolidates this collection itself, so that our dream leaves it out."""
        return False

    def is_form(self, memory: Memory) -> bool:
        """Return whether the tool prescribes what this memory covers. Then it may well repeat others, or log work."""
        return False

    def new_collection(self, project: str | None) -> Collection | None:
        """Return where a new memory of this project, or of the user, goes. None: the tool has no place for it."""
        return self.collection_named(MAIN, project)

    def new_path(self, collection: Collection, name: str) -> str:
        """Return the file for a new memory of this name. A new section is added to its end, if it exists."""
        from memtui.stores.markdown_folder.files import file_name

        return os.path.join(collection.root, file_name(name, self.word_separator) + ".md")

    def renamed_path(self, memory: Memory, name: str) -> str:
        """Return the path that a file has under a new name."""
        from memtui.stores.markdown_folder.files import renamed_path

        return renamed_path(memory, name, self.word_separator)

    def repair_links(self, plan: Plan, old: Memory, new: Memory) -> None:
        """Stage turning the links to a file towards its new name, or its successor. `old` is still at its path."""
        from memtui.stores.markdown_folder.links import repair_links

        repair_links(plan, self, old, new)

    # Finding.

    def collections_in(self, folders: Iterable[str], name: str) -> list[Collection]:
        """Return a collection for each of these project folders that has a folder of this name, such as `.tool/notes`.

        A worktree's folder is left out where the main checkout has one, since it is mostly a copy of that.
        """
        found, first, relative = [], os.sep + name.partition("/")[0], name.replace("/", os.sep)
        for folder in folders:
            if os.access(folder + first, os.F_OK) and may_be(S_ISDIR, os.path.join(folder, relative)):
                home = real_folder(folder)
                main = os.path.join(project_root(home), os.path.relpath(home, checkout_of(home) or home))
                if os.path.normpath(main) == home or not os.path.isdir(os.path.join(main, relative)):
                    found.append(self.collection_in(home, relative))
        return found

    def collection_in(self, project: str, relative: str) -> Collection:
        """Return the collection at this path in a project. Behind an untrusted symlink, it is a flagged row."""
        collection = Collection(self.name, os.path.join(project, relative), Scope.PROJECT, project)
        real = os.path.realpath(collection.root)
        is_followed = self._may_reach(collection, collection.root) and real != project
        return collection._replace(root=real) if is_followed else collection

    def leave_out(self, collections: list[Collection]) -> None:
        self.other_collections = collections

    def live_sources(self, collection: Collection) -> dict[str, Stamp]:
        if os.path.realpath(collection.root) != collection.root:
            raise MemtuiError(OUTWARD.format(collection.root))
        taken = {other.root for other in self.other_collections}
        found = scan(
            collection.root,
            self.suffixes,
            faults=True,
            enters=lambda path: path not in taken and self.enters(collection, name_in(collection, path)),
            follows=lambda path: self._may_reach(collection, path),
        )
        return {
            path: stamp
            for path, stamp in found.items()
            if path == collection.root or self._is_wanted(collection, path, is_blocked=stamp == BLOCKED)
        }

    def sources(self, collection: Collection) -> dict[str, Stamp]:
        """Return the stamps of a collection's files.

        The rules move each stamp's ctime by under a millisecond, so that the cache hears of a change to them.
        """
        stamps = super().sources(collection)
        if rules := self.rules(collection) + "\n".join(self.settings.exclude):
            from zlib import crc32

            shift = crc32(rules.encode("utf-8", "replace")) % STAMP_SHIFTS
            return {
                path: stamp if stamp == BLOCKED else (stamp[0] - shift, stamp[1], stamp[2])
                for path, stamp in stamps.items()
            }
        return stamps

    def watched(self, collection: Collection) -> list[tuple[str, bool]]:
        return [(collection.root, True)] if os.path.realpath(collection.root) == collection.root else []

    def carries(self, collection: Collection, path: str) -> bool:
        return self.would_show(collection, path)

    def would_show(self, collection: Collection, path: str) -> bool:
        """Return whether a file at this path, which need not exist, would be one of the collection's sources."""
        parts = name_in(collection, path).split("/")
        folders = ("/".join(parts[:count]) for count in range(1, len(parts)))
        return (
            is_inside(path, collection.root)
            and path.endswith(self.suffixes)
            and not any(part.startswith(".") for part in parts)
            and all(self.enters(collection, folder) for folder in folders)
            and self.shows(collection, "/".join(parts))
        )

    def archive_beside(self, collection: Collection) -> None:
        """Return None, so that the archive lies in our data.

        What lies beside such a folder is the user's, or the tool reads it too.
        """
        return

    # Reading.

    def split(self, collection: Collection, path: str, text: str) -> list["Section"]:
        """Return the file's sections. One that is a single memory has one section, with no key and no head."""
        from memtui.stores.instruction_text import split
        from memtui.stores.markdown_folder.files import is_marked_sensitive
        from memtui.stores.sections import whole

        # A section that went to the archive would leave the mark behind.
        is_whole = self.unit == Unit.FILE or (self.reads_headers and is_marked_sensitive(text))
        return whole(text) if is_whole else split(text)

    def describe(self, collection: Collection, path: str, section: "Section", mtime: float) -> dict[str, Any]:
        """Return a section's or a whole file's `Memory` fields. They may hold a `body` that differs from its text."""
        from memtui.stores.markdown_folder import files, sections

        fields = sections.fields_of(path, section) if section.key else files.fields_of(self, path, section.body)
        name = name_in(collection, path)
        return fields | {
            "modified": mtime,
            "readonly": self.why_read_only(collection, name) or fields.get("readonly"),
            "sensitive": self.is_sensitive(collection, name) or fields.get("sensitive", False),
        }

    def parse(self, collection: Collection, path: str, text: str, mtime: float, context: Any) -> list[Memory]:
        """Return the memories in a file. An empty file is a memory too, so that it can be filled or trashed."""
        sections = self.split(collection, path, text)
        return [
            self._memory(collection, path, found, mtime) for found in sections if found.body.strip() or not found.key
        ]

    def current(self, plan: Plan, memory: Memory) -> Memory | None:
        return super().current(plan, memory) if memory.key else Store.current(self, plan, memory)

    # Changing.

    def editable(self, memory: Memory) -> frozenset[str]:
        if memory.key:
            return frozenset({"name", "body"} if memory.name else {"body"})
        given = (field for field in ("description", "type", "tags") if getattr(memory, field))
        return frozenset({"name", "body", *self.header_fields, *given})

    def create(self, plan: Plan, scope: str, homes: list[str], fields: Fields) -> Memory:
        from memtui.stores.markdown_folder import files, sections

        project = homes[0] if homes else None
        collection = self.new_collection(project)
        if collection is None:
            raise Unsupported(f"There is no folder of {self.label} for {project or 'the user scope'}.")
        path = self.new_path(collection, fields.name or "")
        self._require_usable(collection, path)
        if self.unit == Unit.SECTION:
            document = self.document(plan, collection, path)
            return self._memory(collection, path, sections.append(plan, document, fields), document.mtime)
        _require_free(plan, path)
        plan.write(path, files.new_text(self, fields))
        return self.staged(plan, collection, path)[0]

    def edit(self, plan: Plan, memory: Memory, fields: Fields) -> Memory:
        from memtui.stores.markdown_folder import files, sections

        if memory.key:
            document = self.document(plan, memory.collection, memory.path)
            section = sections.edit(plan, document, memory, fields)
            return self._memory(memory.collection, memory.path, section, document.mtime)
        self._require_reach(memory.collection, memory.path)
        plan.write(memory.path, files.edited_text(self, plan.text(memory.path), fields))
        path = self._rename(plan, memory, fields.name) if fields.name else memory.path
        return self.staged(plan, memory.collection, path)[0]

    def keeps_head(self, document: "Document", section: "Section") -> bool:
        from memtui.stores.markdown_folder.sections import keeps_head

        return keeps_head(document, section)

    def remove(self, plan: Plan, memory: Memory, successor: Memory | None = None) -> RestoreData:
        if successor and successor.root == memory.root and not (memory.key or successor.key):
            self.repair_links(plan, memory, successor)
        return super().remove(plan, memory)

    def restore(self, plan: Plan, memory: Memory, restore_data: RestoreData | None) -> Memory:
        self._require_reach(memory.collection, memory.path)
        back = super().restore(plan, memory, restore_data)
        if memory.sensitive and back.path != memory.path and not back.sensitive:
            raise MemtuiError(f"{memory.path} exists again, and under another name this would reach agents.")
        return back

    def entry_text(self, plan: Plan, memory: Memory) -> str:
        section = self.document(plan, memory.collection, memory.path).sections[memory.key]
        return section.head + section.body if memory.name else section.body

    def document(self, plan: Plan, collection: Collection, path: str) -> "Document":
        self._require_reach(collection, path)
        return super().document(plan, collection, path)

    def why_links_stay(self, collection: Collection, path: str) -> str | None:
        """Return why a repair of links must not write to this file. None: it may."""
        return self.why_read_only(collection, name_in(collection, path)) if is_inside(path, collection.root) else None

    def _rename(self, plan: Plan, memory: Memory, name: str) -> str:
        """Stage a file's move and the repair of the links to it, and return its new path."""
        path = self.renamed_path(memory, name)
        if path != memory.path:
            self._require_usable(memory.collection, path)
            _require_free(plan, path)
            if os.path.islink(memory.path) and os.path.dirname(path) != os.path.dirname(memory.path):
                raise Unsupported(f"{memory.path} is a symlink, which might lead nowhere from another folder.")
        (renamed,) = self._parsed(memory.collection, path, plan.file(memory.path), None)
        if memory.sensitive and not renamed.sensitive:
            raise Unsupported(
                f"{self.label} keeps '{memory.title}' from agents by its name, and would not by that one."
            )
        self.repair_links(plan, memory, renamed)
        if path != memory.path:
            plan.move(memory.path, path)
        return path

    def _is_wanted(self, collection: Collection, path: str, *, is_blocked: bool) -> bool:
        name = name_in(collection, path)
        if is_blocked and not path.endswith(self.suffixes):  # a folder, which becomes a flagged row
            return self.enters(collection, name)
        return path[path.rindex(os.sep) + 1] != "." and self.shows(collection, name)

    def _may_reach(self, collection: Collection, path: str) -> bool:
        """Return whether the symlinks on this path stay in the collection's repository, if any, or are trusted."""
        real = os.path.realpath(path)
        if real == path:
            return True
        in_project = collection.home and is_inside(collection.root, collection.home)
        repository = collection.home if in_project else checkout_of(collection.root)
        if repository is None:
            return True
        allowed = (repository, *map(real_folder, self.settings.trusted_memory_dirs))
        return may_follow(os.path.join(real, "any.md") if os.path.isdir(real) else real, allowed)

    def _require_reach(self, collection: Collection, path: str) -> None:
        if not self._may_reach(collection, path):
            raise MemtuiError(OUTWARD.format(path))

    def _require_usable(self, collection: Collection, path: str) -> None:
        """Refuse a new path at which a file would not be shown, or could not be changed."""
        self._require_reach(collection, path)
        name = name_in(collection, path)
        if reason := self.why_read_only(collection, name):
            raise Unsupported(f"{name} cannot be written: {reason}")
        if not self.would_show(collection, path):
            raise UsageError(f"{self.label} leaves out a file named {name}. Choose another name.")


def is_form(stores: Mapping[str, Store], memory: Memory) -> bool:
    """Return whether its tool prescribes what this memory covers: see `MarkdownFolderStore.is_form`."""
    store = stores[memory.store]
    return isinstance(store, MarkdownFolderStore) and store.is_form(memory)


def enclosing_project(root: str) -> str | None:
    """Return the repository that a folder is a part of. A home folder that is under git does not count."""
    checkout = checkout_of(root)
    return checkout if checkout not in (root, real_folder("~")) else None


def lies_in_repository(root: str) -> bool:
    """Return whether a folder is a repository or a part of one, which then carries it to other machines."""
    return checkout_of(root) not in (None, real_folder("~"))


def _require_free(plan: Plan, path: str) -> None:
    if plan.exists(path):
        raise UsageError(f"{path} exists already. Choose another name.")
