"""Dreaming, and choosing a model for it."""

import asyncio

from memtui import llm
from memtui.engine import dreams
from memtui.errors import MemtuiError
from memtui.llm.specs import FORMS
from memtui.tui.look import plain
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Choice, Picker, Prompt, Question, Working
from memtui.tui.screens.review import ReviewScreen

WHAT_IS_SENT = (
    "A dream sends the text of the memories that it compares, with secrets redacted, and none that is marked sensitive."
)


async def dream(browser: Browser) -> None:
    app, engine, place = browser.app, browser.engine, browser.listing.place
    model = dreams.chosen_model(engine)
    working = Working("Dreaming", llm.destination(model) if model else "")

    def run() -> dreams.Report:
        engine.refresh()
        return dreams.dream(
            engine, place, unattended=False, model=model, progress=working.progress, cancelled=lambda: working.cancelled
        )

    report = await working.during(app, run)
    if trouble := "\n".join([*report.errors, *report.skipped]):
        await app.ask(Question("The dream left something out", plain(trouble), cancel="Go on"))
    if report.pending:
        await app.ask(ReviewScreen(list(report.pending), model))
    elif not trouble:
        app.tell("The dream found nothing to do." + " M adds a model, which finds more." * (model is None))
    app.catch_up()


async def review(browser: Browser) -> None:
    if not (proposals := await asyncio.to_thread(dreams.waiting, browser.engine)):
        raise MemtuiError("No proposals wait. D starts a dream.")
    await browser.app.ask(ReviewScreen(proposals, dreams.chosen_model(browser.engine)))
    browser.app.catch_up()


async def pick_model(browser: Browser) -> None:
    app, engine = browser.app, browser.engine
    now = dreams.chosen_model(engine)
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
    if spec is None or (
        spec
        and not await app.ask(Question(f"Use {spec}?", plain(f"{WHAT_IS_SENT}\n\n{llm.destination(spec)}"), "Use it"))
    ):
        return
    engine.save_setting("dream_model", spec)
    if not spec and engine.settings.model:
        engine.save_setting("model", "")
    app.tell(f"Dreams now use {spec or 'no model'}. D starts one.")
