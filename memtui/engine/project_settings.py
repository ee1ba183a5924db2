"""The settings that hold in one project: the general ones, and those of its `[projects."FOLDER"]` tables."""

import os

from memtui.config import Settings
from memtui.projects import project_root, real_folder, respelled
from memtui.stores.files import is_inside

GENERAL = ""  # in `projects`: the general values that a project's own have replaced


def settings_for(settings: Settings, project: str | None) -> Settings:
    """Return the settings of a project, or with None the general ones. `settings` may be those of any project."""
    if not settings.projects:
        return settings
    tables = dict(settings.projects)
    general = settings._replace(**tables.pop(GENERAL, {}))._replace(projects=tables)
    covering = [folder for folder in tables if project and _covers(real_folder(folder), project)]
    covering.sort(key=lambda folder: len(real_folder(folder)))  # so that the innermost wins
    own = {key: value for folder in covering for key, value in tables[folder].items()}
    if not own:
        return general
    replaced = {key: getattr(general, key) for key in own}
    return general._replace(**own)._replace(projects=tables | {GENERAL: replaced})


def _covers(folder: str, project: str) -> bool:
    return os.path.isabs(project) and (is_inside(respelled(project), folder) or project == project_root(folder))
