"""The project command."""

from argparse import Namespace

from memtui.cli.common import fresh_engine
from memtui.cli.output import write_json, write_table
from memtui.cli.writing import change, report
from memtui.engine import Engine, operations, project_management
from memtui.engine.describe import tilde
from memtui.engine.operations import Request
from memtui.errors import UsageError
from memtui.identity.portable_keys import project_key

FORMS = {"list": "", "name": "NAME", "assign": "NAME DIR", "create": "NAME", "rename": "OLD NEW", "delete": "NAME"}


def project(options: Namespace) -> None:
    action, names = options.action or "list", options.names
    if len(names) != len(FORMS[action].split()):
        raise UsageError(f"Usage: memtui project {action} {FORMS[action]}")
    engine = fresh_engine(options)
    if action != "list":
        report(options, change(options, engine, _request(engine, options)), {"action": action, "names": names})
    elif options.json:
        write_json(
            [entry._asdict() | {"key": project_key(entry.project)} for entry in project_management.projects(engine)]
        )
    else:
        rows = [
            (
                tilde(entry.project),
                sum(entry.memories.values()),
                ", ".join(f"{store} {count}" for store, count in entry.memories.items()),
                ", ".join(entry.names),
            )
            for entry in project_management.projects(engine)
        ]
        write_table(("Project", "Memories", "Stores", "Named"), rows, "No project has memories.")


def _request(engine: Engine, options: Namespace) -> Request[object]:
    if options.action == "name":
        return operations.name_project(engine, engine.here, *options.names)
    if options.action == "assign":
        return operations.assign_project(engine, *options.names)
    if options.action == "create":
        return operations.create_project(engine, options.store, *options.names)
    if options.action == "rename":
        return operations.rename_project(engine, *options.names)
    return operations.delete_project(engine, options.names[0], options.confirm or "")
