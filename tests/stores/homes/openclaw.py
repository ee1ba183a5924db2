import shutil

from tests.stores.homes import Prepared
from tests.support import FIXTURES, snapshot


def prepare(home):
    (project := home / "work/shop").mkdir(parents=True, exist_ok=True)
    shutil.copytree(FIXTURES / "openclaw", home / ".openclaw")
    return Prepared(project, "project", lambda: snapshot(home / ".openclaw"), has_header=False, scope="user")
