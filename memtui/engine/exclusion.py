"""Projects that have opted out: by our `exclude` setting, or in their own settings for Claude Code."""

import os

from memtui.config import Settings
from memtui.integrations.claude.layout import project_setting
from memtui.projects import project_root, real_folder, respelled
from memtui.stores.files import is_inside


def why_excluded(settings: Settings, folder: str | None) -> str | None:
    """Return why no model and no agent may be given anything of this folder's project, or None."""
    if not (folder and os.path.isabs(folder)):
        return None
    folder = respelled(folder)
    for excluded in map(real_folder, settings.exclude):
        if is_inside(folder, excluded) or folder == project_root(excluded):
            return f"{folder} is left out, since the setting 'exclude' covers it."
    if project_setting(folder, "env", "MEMTUI_DISABLE") not in (None, "", "0"):
        return f"{folder} is left out, since its settings switch memtui off."
    return None


def why_kept_from_models(settings: Settings, folder: str | None) -> str | None:
    """Return why this folder's conversations and memories may not be sent to a model, or None."""
    if folder and os.path.isabs(folder):
        switched_off = project_setting(folder, "env", "CLAUDE_CODE_DISABLE_AUTO_MEMORY") in ("1", "true", 1)
        if switched_off or project_setting(folder, "autoMemoryEnabled") is False:
            return f"{folder} is left out, since its settings switch memory off."
    return why_excluded(settings, folder)
