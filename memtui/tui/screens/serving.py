"""What an agent is given in one project, at the start or for a trial prompt, and how often each memory was used."""

from itertools import pairwise
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text

from memtui.agents.wiring import wiring_status
from memtui.engine.describe import age, project_name
from memtui.engine.serving.context import BUDGET, Served, start_context
from memtui.engine.serving.ledger import Use
from memtui.engine.serving.loaded import Loaded
from memtui.engine.serving.recall import recall
from memtui.engine.serving.view import View
from memtui.memory import Memory
from memtui.registry import INSTALLERS, LABELS
from memtui.search.selection import Selection
from memtui.text import counted
from memtui.tui import keys
from memtui.tui.flows.wiring import wire_up
from memtui.tui.look import cell, plain
from memtui.tui.screens.dialogs import Prompt
from memtui.tui.screens.split import SplitScreen
from memtui.tui.widgets.card import card

NEXT_AGENT = dict(pairwise([*INSTALLERS, *INSTALLERS]))
REASONS = {
    "given": "It is in the text that the agent is given.",
    "loads it": "The agent loads it, or its index line, by itself.",
    "withheld": "It is never served.",
    "": "It is left out here. A search or another prompt can bring it up.",
}


class Standing(NamedTuple):
    memory: Memory
    state: str  # a key of REASONS
    use: Use


Item = Served | Standing


def look_up(view: View, agent: str, prompt: str) -> list[Item]:
    """The text, then every memory: those in it first, then the most used. A trial calls no model."""

    def read() -> list[Item]:
        served = recall(view, agent, prompt) if prompt else start_context(view, agent)
        places = {memory.id: place for place, memory in enumerate(served.memories)}
        uses, loaded = view.ledger.uses(), Loaded(view.engine, agent, view.project)
        loads = loaded.whole if prompt else loaded.listed
        standings = []
        for memory in view.engine.catalog.memories(Selection(view.project)):
            states = {"given": memory.id in places, "withheld": not view.sees(memory), "loads it": loads(memory)}
            state = next((name for name, holds in states.items() if holds), "")
            standings.append(Standing(memory, state, uses.get(memory.id, Use())))
        return [served, *sorted(standings, key=lambda item: (places.get(item.memory.id, len(places)), -item.use.times))]

    return view.engine.catalog.healed(read)


class AgentViewScreen(SplitScreen[Item]):
    HEADING = "Agent's view"
    KEYS = keys.KEYS["Agent's view"]
    BINDINGS = keys.bindings(KEYS)

    def __init__(self) -> None:
        super().__init__()
        browser = self.app.browser
        memory = browser.listing.at(browser.rows.cursor)
        self._view = View(self.engine, browser.listing.place.project or (memory.project if memory else None))
        self._agent, self._prompt, self._wired = "claude", "", False

    def load(self) -> list[Item]:
        self._wired = wiring_status(self.engine)[self._agent]["wired"]
        return look_up(self._view, self._agent, self._prompt)

    def row(self, item: Item, width: int) -> Text:
        if isinstance(item, Served):
            facts = f" {len(item.text.encode()):,} of {BUDGET:,} bytes"
            title = f"Given for: {self._prompt}" if self._prompt else "Given at the start"
            return Text.assemble(cell(title, width - len(facts), "bold"), (facts, "muted"))
        times = f"{item.use.times:,}× used" if item.use.times else ""
        state = Text(f" {item.state:<8}", "good" if item.state == "given" else "muted")
        return Text.assemble("  ", cell(item.memory.title, width - 25), state, (f"{times:>14}", "muted"))

    def describe(self, item: Item) -> RenderableType:
        if isinstance(item, Served):
            empty = (
                "No memory bears on this prompt." if self._prompt else "memtui adds nothing to what it loads itself."
            )
            text = plain(item.text) if item.text else Text(f"{empty}\nPress / to try a prompt.", "muted")
            unwired = f"{LABELS[self._agent]} gets nothing from memtui until w wires it up.\n"
            return text if self._wired else Group(Text(unwired, "warning"), text)
        times, last = item.use
        used = f"Used {counted(times, 'time')}, last {age(last, short=False)}." if times else ""
        return Group(Text(f"{REASONS[item.state]} {used}", "accent"), Text(), card(self.engine, item.memory))

    def summary(self) -> Text:
        state = ("wired up", "good") if self._wired else ("not wired up", "warning")
        return Text.assemble(plain(f"{LABELS[self._agent]} in {project_name(self._view.project)} · "), state)

    async def action_try_prompt(self) -> None:
        async def ask(item: Item) -> None:
            explanation = "Type what you might ask the agent. Leave it empty to see the start of a conversation."
            if (prompt := await self.app.ask(Prompt("Try a prompt", explanation, self._prompt))) is not None:
                self._prompt, self.rows.cursor = prompt.strip(), 0

        await self.act(ask)

    def action_next_agent(self) -> None:
        self._agent, self.rows.cursor = NEXT_AGENT[self._agent], 0
        self.refill()

    async def action_wire_up(self) -> None:
        if self._wired:
            self.app.tell(f"It is wired up already. `memtui uninstall {self._agent}` takes memtui out again.")
        else:
            await self.act(lambda item: wire_up(self.app, self._agent))
