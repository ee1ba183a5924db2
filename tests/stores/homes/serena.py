import shutil

from memtui.testing import Sample, snapshot
from tests.support import FIXTURES


def prepare(home):
    project = home / "work/shop"
    shutil.copytree(FIXTURES / "serena/orchard", project, dirs_exist_ok=True)
    shutil.copytree(FIXTURES / "serena/home", home / ".serena")
    config = home / ".serena/serena_config.yml"
    config.write_text(config.read_text().replace("/home/dev/src/orchard", str(project)))
    return Sample(project, lambda: snapshot(project) | snapshot(home / ".serena"), "project", has_header=False)
