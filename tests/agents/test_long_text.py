"""A very long memory is served in part, whatever its script and however few its spaces and lines."""

import pytest

from memtui.testing import run
from tests.support import claude_folder, write_memory


@pytest.mark.parametrize(
    ("unit", "query"),
    [
        ("窑炉每周五点火。\n", "窑炉每周五点火"),
        ("窯は金曜日に焚きます。", "金曜日に焚きます"),
        ("เตาเผาจุดไฟทุกวันศุกร์", "จุดไฟทุกวันศุกร์"),
        ("မီးဖိုကိုသောကြာနေ့တွင်ဖွင့်သည်", "သောကြာနေ့တွင်"),
        ('{"kiln":"friday","glaze":"celadon"},', "kiln friday celadon"),
    ],
)
@pytest.mark.parametrize("heading", ["", "# Notes\n"])
def test_its_start_is_served(home, unit, query, heading):
    write_memory(claude_folder(home), "firing", heading + unit * (45_000 // len(unit)))
    served = run("context", "--query", query).out
    assert served.count(unit.strip()) > 5
    assert len(served.encode()) < 3_000
