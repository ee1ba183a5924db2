"""The MCP tools. Their signatures and docstrings are what a model reads."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from memtui.engine import Engine
from memtui.engine.serving import answers, saving, submitting
from memtui.engine.serving.live_view import LiveView
from memtui.errors import UsageError
from memtui.memory import PREDICATES, Fields
from memtui.search.selection import Selection

if TYPE_CHECKING:
    from memtui.engine.serving.agent_dream import AgentDream

Ids = Annotated[list[str] | None, Field(description="Up to 10 ids, in place of `id`")]
Store = Annotated[str | None, Field(description="One of the stores that memory_status names")]
Project = Annotated[str | None, Field(description="A name or folder from project_list, if not the current project")]
Scope = Literal["project", "user"]


class Save(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str | None = None
    description: str | None = None
    type: str | None = None
    content: str | None = None
    tags: list[str] | None = None
    id: str | None = None
    scope: Scope | None = None
    store: str | None = None


class Link(BaseModel):
    model_config = ConfigDict(extra="forbid")

    source: str
    target: str
    predicate: str | None = None
    remove: bool | None = None


class Tools:
    def __init__(self, folder: str | None, read_only: bool) -> None:
        self._folder, self._read_only = folder, read_only

    @cached_property
    def view(self) -> LiveView:
        """Made on first use, so that a broken setting reaches the model as an error that it can pass on."""
        return LiveView(Engine("agent", self._folder))

    @cached_property
    def _dream(self) -> "AgentDream":
        from memtui.engine.serving.agent_dream import AgentDream

        return AgentDream(self.view, can_propose=not self._read_only)

    def memory_search(
        self,
        query: str | None = None,
        queries: Annotated[list[str] | None, Field(description="Up to 10 queries, in place of `query`")] = None,
        limit: Annotated[int, Field(ge=1, le=20)] = 5,
        project: Project = None,
    ) -> object:
        """Search what you and other agents have saved about this project and this user. Gives short cards, pinned
        ones first, and the memories one link away. A query is a few words, with optional "exact phrases" and
        filters such as type:feedback, tag:ci, since:2w or is:pinned."""
        view = answers.in_project(self.view, project)
        if queries is None and query is not None:
            return answers.search(view, query, limit)
        return answers.each("query", _items(query, queries), lambda one: answers.search(view, one, limit))

    def memory_read(self, id: str | None = None, ids: Ids = None) -> object:
        """Read memories in full, with their links and, in a journal, the entries around them."""
        return answers.read(self.view, _items(id, ids))

    def memory_list(
        self,
        type: str | None = None,
        scope: Scope | None = None,
        store: Store = None,
        offset: Annotated[int, Field(ge=0)] = 0,
        limit: Annotated[int, Field(ge=1, le=100)] = 50,
        project: Project = None,
    ) -> object:
        """List memories as short cards: pinned ones, then the newest."""
        view = answers.in_project(self.view, project)
        return answers.listing(view, Selection(store=store, scope=scope, type=type), offset, limit)

    def memory_status(self) -> object:
        """Say which project this server sees, how many memories each store has, and what waits for review."""
        return answers.status(self.view) | {"read_only": self._read_only}

    def memory_consolidate(
        self, page: Annotated[int, Field(ge=1, description="A further page of the last batch or results")] = 1
    ) -> object:
        """Start tidying this project's memory. Gives the next batch of numbered notes that are due, with instructions
        for the operations that memory_propose takes. Changes nothing."""
        return self._dream.next_batch() if page == 1 else self._dream.page(page)

    def memory_propose(
        self,
        batch: Annotated[str, Field(description="As memory_consolidate gave it")],
        operations: Annotated[dict[str, Any], Field(description="Lists by name, as its instructions describe them")],
    ) -> object:
        """Propose how to tidy a batch from memory_consolidate. Code checks the operations, queues them for the user's
        review and shows how the notes would read. Call it again to add or withdraw some. No memory changes."""
        return self._dream.propose(batch, operations)

    def memory_extract(self) -> object:
        """Get instructions for saving what this conversation taught, and the list of what is saved already.
        Changes nothing."""
        return answers.extraction(self.view)

    def project_list(self) -> object:
        """List the projects that this server sees, with their names in stores that name projects."""
        return answers.projects(self.view)

    def memory_save(
        self,
        name: Annotated[str | None, Field(description="Short and kebab-case. A name in use patches that one")] = None,
        description: Annotated[str | None, Field(description="One line that says when it matters")] = None,
        type: Annotated[str | None, Field(description="user, feedback, project or reference")] = None,
        content: Annotated[str | None, Field(description="The fact, why it holds and how to apply it")] = None,
        tags: list[str] | None = None,
        id: Annotated[str | None, Field(description="The memory to patch; fields left out stay as they are")] = None,
        scope: Annotated[Scope, Field(description="user reaches every project, and may wait for review")] = "project",
        store: Store = None,
        project: Project = None,
        memories: Annotated[list[Save] | None, Field(description="Up to 10 saves, in place of one")] = None,
    ) -> object:
        """Save one lasting fact for later conversations and other agents, or patch a saved one. A new memory needs
        name, description, type and content. Write dates in full. Secrets are refused."""
        view = answers.in_project(self.view, project)

        def request(one: Save) -> submitting.AgentRequest:
            fields = Fields(one.name, one.description, one.type, None if one.tags is None else tuple(one.tags))
            return saving.save(view, fields._replace(body=one.content), one.id, one.scope or scope, one.store or store)

        single = Save(name=name, description=description, type=type, content=content, tags=tags, id=id)
        if memories is None:
            return submitting.submit(self.view, request(single))
        if single != Save():
            raise UsageError("Give either `memories` or the fields of one memory.")
        return submitting.submit_all(self.view, [partial(request, one) for one in memories])

    def memory_delete(self, id: str | None = None, ids: Ids = None) -> object:
        """Move memories that are wrong or no longer wanted to the trash, from which the user can restore them."""
        view = self.view
        return answers.each("id", _items(id, ids), lambda one: submitting.submit(view, saving.delete(view.find(one))))

    def memory_pin(self, id: str | None = None, ids: Ids = None, pinned: bool = True) -> object:
        """Pin memories, so that they come first and are never consolidated away. `pinned: false` unpins them."""
        view, fields = self.view, Fields(pinned=pinned)
        return answers.each(
            "id", _items(id, ids), lambda one: submitting.submit(view, saving.patch(view, view.find(one), fields))
        )

    def memory_link(
        self,
        source: Annotated[str | None, Field(description="An id")] = None,
        target: Annotated[str | None, Field(description="An id")] = None,
        predicate: Annotated[str, Field(description=f"One of: {', '.join(PREDICATES)}")] = "ABOUT",
        remove: bool = False,
        links: Annotated[list[Link] | None, Field(description="Up to 10 links, in place of one")] = None,
    ) -> object:
        """Link two memories of one project, so that a search that finds one also gives the other."""
        view = self.view

        def request(one: Link) -> submitting.AgentRequest:
            present = not (remove if one.remove is None else one.remove)
            relation = (one.predicate or predicate).upper()
            return saving.link(view, view.find(one.source), relation, view.find(one.target), present)

        if links is None and source is not None and target is not None:
            return submitting.submit(view, request(Link(source=source, target=target)))
        if links is None or source is not None or target is not None:
            raise UsageError("Give either `source` and `target`, or `links`.")
        return submitting.submit_all(view, [partial(request, one) for one in links])

    def project_create(self, name: str) -> object:
        """Create a named project in opencode2-memory's database. Other stores follow folders and need none."""
        return saving.create_project(self.view, name)

    def project_update(self, name: str, new_name: str) -> object:
        """Rename a named project, given its exact name from project_list."""
        return saving.rename_project(self.view, name, new_name)

    def project_delete(
        self,
        name: Annotated[str, Field(description="Its exact name from project_list")],
        confirmation: Annotated[str, Field(description=f"Exactly: {saving.CONFIRMATION.format('<name>')}")],
    ) -> object:
        """Delete a named project with all its memories. Only when the user asks for it."""
        return saving.delete_project(self.view, name, confirmation)


def _items(one: str | None, many: list[str] | None) -> list[str]:
    return list(dict.fromkeys([*([] if one is None else [one]), *(many or ())]))
