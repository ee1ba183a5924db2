import shutil

from tests.stores.homes import Prepared
from tests.support import FIXTURES, snapshot


def prepare(home):
    shutil.copytree(FIXTURES / "memsearch", home / "work", dirs_exist_ok=True)
    return Prepared(home / "work/shop", "project", lambda: snapshot(home / "work"), has_header=False)
