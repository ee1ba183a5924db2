"""Opening the doctor, and what each agent really loads. Both cover every project."""

import asyncio

from memtui.engine import checkup
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.doctor import DoctorScreen, LoadsScreen


async def show_doctor(browser: Browser) -> None:
    browser.app.tell("Examining the stores…")
    await asyncio.to_thread(browser.engine.refresh)
    await browser.app.ask(DoctorScreen(await asyncio.to_thread(checkup.findings, browser.engine), checkup.findings))


async def show_loads(browser: Browser) -> None:
    await asyncio.to_thread(browser.engine.refresh)
    await browser.app.ask(LoadsScreen(await asyncio.to_thread(checkup.budgets, browser.engine), checkup.budgets))
