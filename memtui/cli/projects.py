"""The project command."""

from argparse import Namespace

from memtui.cli.common import fresh_engine
from memtui.cli.output import write_json, write_table
from memtui.cli.writing import change, report
from memtui.engine import named_projects
from memtui.engine.describe import tilde
from memtui.errors import UsageError
from memtui.identity.keys import project_key
from memtui.plan import Plan

FORMS = {"list": "", "assign": "NAME DIR", "create": "NAME", "rename": "OLD NEW", "delete": "NAME"}


def project(options: Namespace) -> None:
    action, names = options.action or "list", options.names
    if len(names) != len(FORMS[action].split()):
        raise UsageError(f"Usage: memtui project {action} {FORMS[action]}")
    engine = fresh_engine(options)

    def stage(plan: Plan) -> None:
        if action == "assign":
            named_projects.assign(engine, plan, *names)
        elif action == "create":
            named_projects.create(engine, plan, options.store, *names)
        elif action == "rename":
            named_projects.rename(engine, plan, *names)
        else:
            named_projects.delete(engine, plan, names[0], options.confirm or "")

    if action != "list":
        summary = f"{action.title()} project {' to '.join(map(repr, names))}"
        report(options, change(options, engine, summary, stage), {"action": action, "names": names})
    elif options.json:
        write_json([entry._asdict() | {"key": project_key(entry.project)} for entry in named_projects.projects(engine)])
    else:
        rows = [
            (
                tilde(entry.project),
                sum(entry.memories.values()),
                ", ".join(f"{store} {count}" for store, count in entry.memories.items()),
                ", ".join(entry.names),
            )
            for entry in named_projects.projects(engine)
        ]
        write_table(("Project", "Memories", "Stores", "Named"), rows, "No project has memories.")
