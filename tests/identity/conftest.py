from tests.history.conftest import folder  # noqa: F401 (fixtures)
from tests.stores.test_contract import name, store  # noqa: F401
