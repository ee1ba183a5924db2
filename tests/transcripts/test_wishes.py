import pytest

from memtui.transcripts.opt_out import is_private, memory_switch, retracts

SWITCHES = {
    False: [
        "Ignore memory.",
        "please ignore your memories for this one",
        "Don't use memory here, start fresh",
        "Turn off memory",
        "ignore memory\nand fix the bug",
        "Use memory again. No wait, ignore memory.",
        "请忽略记忆",
    ],
    True: ["Use memory again", "ok, you can use your memory again now", "turn memory back on", "stop ignoring memory"],
    None: [
        "Ignore memory leaks for now",
        "ignore the memory usage",
        "Don't ignore memory.",
        'Add an "ignore memory" switch',
        "don't use memory-mapped files",
        "Fix the bug",
    ],
}
PRIVATE = [
    "Don't save this: I am leaving in March.",
    "Do not remember this, but I am ill.",
    "Off the record, we are being sold.",
    "I'm interviewing elsewhere. Please don’t store that anywhere.",
    "Don't put my salary in memory.",
    "Don't save this to memory: x",
    "Keep this out of your memory.",
    "I'd prefer you not to save it.",
    "this should not be saved",
]
ORDINARY = [
    "Don't store it in Redis.",
    "Never store passwords in plain text.",
    "Don't save this file to disk.",
    "I don't remember how the export works.",
    "Remember that exports read from the replica.",
]


@pytest.mark.parametrize(("text", "meant"), [(text, meant) for meant, texts in SWITCHES.items() for text in texts])
def test_switching_memory(text, meant):
    assert memory_switch(text) is meant


@pytest.mark.parametrize("text", PRIVATE + ORDINARY)
def test_asking_not_to_save(text):
    assert is_private(text) == (text in PRIVATE)


def test_only_a_bare_request_is_about_the_turn_before():
    assert retracts("Actually, don't save that.") and retracts("Don't remember what I just said")
    assert not retracts("Don't save this: I am leaving the company in March.")
    assert not retracts("Don't save this: I am ill.")
