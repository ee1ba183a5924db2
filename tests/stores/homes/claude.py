from tests.stores.homes import Prepared
from tests.support import claude_folder, snapshot


def prepare(home):
    folder = claude_folder(home, fixture="dream")
    return Prepared(home / "work/shop", "project", lambda: snapshot(folder))
