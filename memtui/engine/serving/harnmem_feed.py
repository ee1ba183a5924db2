"""Choose the recent conversations that HarnMem may have, and copy them into its journal."""

import time

from memtui.engine.core import Engine
from memtui.engine.exclusion import why_kept_from_models
from memtui.engine.project_settings import settings_for
from memtui.integrations.harnmem.config import why_closed
from memtui.integrations.harnmem.journal_feed import can_export, export
from memtui.transcripts import sources

RECENT_SECONDS = 3600


def feed_harnmem(engine: Engine, project: str | None) -> None:
    settings = engine.settings
    if not (settings.feed_harnmem and can_export()):
        return
    chosen = []
    for conversation in sources.since(settings, time.time() - RECENT_SECONDS):
        own = engine.projects.project_of(conversation.folder)
        is_private = any(why_kept_from_models(settings, folder) for folder in (own, conversation.folder))
        is_wanted = conversation.agent in settings_for(settings, own).on_idle and project in (None, own)
        if is_wanted and not is_private and not why_closed(own):
            chosen.append(conversation)
    engine.change("Add conversations to HarnMem's journal", lambda plan: export(plan, chosen))
