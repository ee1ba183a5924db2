"""Dreaming, and choosing a model for it."""

import asyncio

from memtui import llm
from memtui.engine import dreams
from memtui.errors import MemtuiError
from memtui.llm.specs import FORMS
from memtui.tui import keys
from memtui.tui.look import plain
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Choice, Picker, Prompt, Question, Working
from memtui.tui.screens.review import ReviewScreen

WHAT_IS_SENT = (
    "A dream sends the text of the memories that it compares, with secrets redacted, and none that is marked sensitive."
)


async def dream(browser: Browser) -> None:
    app, engine, place = browser.app, browser.engine, browser.listing.place
    model = engine.settings.model_for("dream")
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
        app.tell(
            "The dream found nothing to do." + f" {keys.of('model')} adds a model, which finds more." * (model is None)
        )
    app.catch_up()


async def review(browser: Browser) -> None:
    if not (proposals := await asyncio.to_thread(dreams.waiting, browser.engine)):
        raise MemtuiError(f"No proposals wait. {keys.of('dream')} starts a dream.")
    await browser.app.ask(ReviewScreen(proposals, browser.engine.settings.model_for("dream")))
    browser.app.catch_up()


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
    if spec is None or (
        spec
        and not await app.ask(Question(f"Use {spec}?", plain(f"{WHAT_IS_SENT}\n\n{llm.destination(spec)}"), "Use it"))
    ):
        return
    others = () if spec else ("model", "extract_model", "recall_model")  # "no model" must mean none at all
    for setting in ("dream_model", *(other for other in others if getattr(engine.settings, other))):
        engine.save_setting(setting, spec)
    app.tell(f"Dreams now use {spec or 'no model'}. {keys.of('dream')} starts one.")
