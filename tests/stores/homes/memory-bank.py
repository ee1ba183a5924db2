from memtui.testing import Sample, snapshot

FILES = {
    "projectbrief.md": "# Project brief\n\nA price list for a fruit farm.\n\n## Goals\n\n- Print labels.\n",
    "activeContext.md": "# Active context\n\n## Focus\n\nRounding.\n\n## Next steps\n\n- Weigh the pears.\n",
    "progress.md": (
        "# Progress\n\n## Completed\n\nAll done: the import is shipped.\n\n### Labels\n\nThey print.\n\n"
        "## Known issues\n\nNone.\n\n## Risks\n\nFrost.\n\n## Next steps\n\n- Weigh the pears.\n"
    ),
}


def prepare(home):
    project = home / "work/shop"
    (project / "memory-bank").mkdir(parents=True)
    for name, text in FILES.items():
        (project / "memory-bank" / name).write_bytes(text.encode())
    return Sample(project, lambda: snapshot(project), "project", has_header=False)
