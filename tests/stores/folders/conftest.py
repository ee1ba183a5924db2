from tests.dream.conftest import server  # noqa: F401
