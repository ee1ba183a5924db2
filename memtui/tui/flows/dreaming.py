"""Dreaming, and showing what a run has proposed."""

from functools import partial

from memtui import llm
from memtui.engine import dreams
from memtui.review.report import Report
from memtui.tui import keys, views
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Question, Working
from memtui.tui.styles import message, plain
from memtui.tui.views import ViewName


async def dream(browser: Browser) -> None:
    app, engine, place = browser.app, browser.engine, browser.listing.place
    model = engine.settings.model_for("dream")
    if model and (cost := await Working("Counting").during(app, partial(dreams.estimate, engine, place, model))):
        explanation = plain(f"{cost}\n\n{llm.destination(model)}")
        if not (answer := await app.ask(Question(f"Dream with {model}?", explanation, "Start", "Without the model"))):
            return
        model = model if answer == "Start" else None
    working = Working("Dreaming", llm.destination(model) if model else "")

    def run() -> Report:
        engine.refresh()
        return dreams.dream(
            engine, place, unattended=False, model=model, progress=working.progress, cancelled=lambda: working.cancelled
        )

    report = await working.during(app, run)
    offer = "" if engine.settings.model_for("dream") else f" {keys.of('model')} adds a model, which finds more."
    await present(
        browser,
        report,
        "The dream left something out",
        [*report.errors, *report.skipped],
        f"The dream found nothing to do.{offer}",
    )


async def present(browser: Browser, report: Report, heading: str, remarks: list[str], nothing: str) -> None:
    """Show what a run has to say, and then its proposals in the Inbox."""
    app = browser.app
    if remarks:
        button = "Review" if report.pending else "Close"
        await app.ask(Question(heading, message("\n\n".join(remarks)), cancel=button))
    browser.reload()
    app.catch_up()
    if report.pending:
        await views.show(app, ViewName.INBOX, "proposals")
    elif not remarks:
        app.tell(nothing)
