"""Choosing models. Each choice says first what is fetched or sent, and where."""

import asyncio
from functools import partial

from memtui import llm
from memtui.errors import MemtuiError
from memtui.llm.specs import FORMS
from memtui.search.model_files import MEGABYTES
from memtui.search.semantic_extra import missing_extra
from memtui.tui import keys
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Choice, Picker, Prompt, Question, Working
from memtui.tui.styles import plain

DREAMS_SEND = (
    "A dream sends your memories, CLAUDE.md or AGENTS.md, the repository's folder names and latest commit subjects, "
    "and the few lines of code that the model asks for. Secrets are hidden, and no sensitive or pinned memory is sent."
)
EXTRACTION_SENDS = (
    "Extraction sends what you typed to your agents, their replies and related memories. "
    "It sends no tool output, no attached file and no turn that you asked to keep out of memory."
)


async def pick_model(browser: Browser) -> None:
    app, engine = browser.app, browser.engine
    now = engine.settings.model_for("dream")
    choices: list[Choice[str | None]] = [
        Choice(offer.label, offer.spec, offer.destination) for offer in llm.available()
    ]
    choices += [
        Choice("Another…", None, "an API, or a local server"),
        Choice("No model", "", "nothing leaves this machine"),
    ]
    if (choice := await app.ask(Picker(f"Model for dreams (now: {now or 'none'})", choices))) is None:
        return
    spec = choice.value
    if spec is None or spec.endswith(":"):
        spec = await app.ask(Prompt("Model", f"One of {FORMS}.", spec or now or ""))
    if spec is None:
        return
    if spec and not await app.ask(
        Question(f"Use {spec}?", plain(f"{DREAMS_SEND}\n\n{llm.destination(spec)}"), "Use it")
    ):
        return
    others = () if spec else ("model", "extract_model", "recall_model")  # "no model" must mean none at all
    for setting in ("dream_model", *(other for other in others if getattr(engine.settings, other))):
        engine.save_setting(setting, spec)
    app.tell(f"Dreams now use {spec or 'no model'}. {keys.of('dream')} starts one.")


async def agree_on_extraction(browser: Browser) -> str | None:
    """Return the model that the user agrees to for extraction, or None.

    A model for dreams sees only memories, so sending it conversations takes a yes of its own.
    """
    engine = browser.engine
    if not engine.settings.model_for("dream"):
        await pick_model(browser)
    if not (model := engine.settings.model_for("dream")):
        return None
    explanation = plain(f"{EXTRACTION_SENDS}\n\n{llm.destination(model)}")
    if not await browser.app.ask(Question(f"Send conversations to {model}?", explanation, "Send")):
        return None
    engine.save_setting("extract_model", model)
    return model


async def enable_meaning(browser: Browser) -> None:
    app, finder = browser.app, browser.engine.finder
    fitting = finder.model if missing_extra() else await asyncio.to_thread(finder.fitting_model)
    if finder.semantic and fitting == finder.model:
        raise MemtuiError("Search by meaning is on already.")
    if advice := missing_extra():
        raise MemtuiError(advice)
    explanation = (
        "Finds memories that say the same in other words. A small model is fetched once from Hugging Face, "
        "and then runs on this machine: your memories and searches are sent nowhere."
    )
    models = {"Turn on": finder.model}
    if fitting != finder.model:
        explanation += (
            f"\n\nMany of your notes are not in English. The multilingual model ({MEGABYTES[fitting]} MB) reads those "
            f"too, while the English one ({MEGABYTES[finder.model]} MB) leaves them to search by words."
        )
        models = {"Multilingual": fitting} | ({} if finder.semantic else {"English": finder.model})
    if answer := await app.ask(Question("Search by meaning", explanation, *models)):
        working = Working("Fetching the model")

        def progress(step: str, done: int, total: int) -> None:
            if working.cancelled:
                raise MemtuiError("Cancelled. Search stays as it was.")
            working.progress(step, done, total)

        await working.during(app, partial(finder.enable_meaning, models[answer], progress))
        app.catch_up()
        app.tell("Search by meaning is on. It takes in your memories in the background.")
