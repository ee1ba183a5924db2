"""A restated rule gets no flag, a reversed one does, and a choice waits beside the agent's words."""

import pytest

from memtui.language.polarity import reverses
from memtui.testing import ok
from tests.extract.scripts import fact, finding, sent
from tests.transcripts.homes import assistant, talk, user

pytestmark = pytest.mark.usefixtures("memories")
SAME = [
    ("don't use floats for money", "Floats must not be used for money."),
    ("Stop adding emojis to commit messages", "Do not add emojis to commit messages."),
    ("no more mocks in the integration tests", "Integration tests must not use mocks."),
    ("No, use pnpm here", "Use pnpm in this repo."),
    ("no use pnpm here", "Use pnpm in this repo."),
    ("No — we deploy from the release branch", "Deploys come from the release branch."),
    ("never push to main", "The user does not want pushes to main."),
    ("never push to main", "Pushing to main is not allowed."),
    ("never push to main", "Pushing to main is prohibited."),
    ("don't forget to run the linter before committing", "Always run the linter before committing."),
    ("never commit without running the tests", "Always run the tests before committing."),
    ("use tabs not spaces", "Indent with tabs rather than spaces."),
    ("I don't want a summary at the end of replies", "The user prefers replies without a closing summary."),
    ("I hate trailing summaries", "Do not end replies with a summary."),
    ("don't mock the database, we got burned last quarter", "Tests must hit a real database, not mocks."),
    ("don't mock the database in these tests", "Integration tests must use a real database instead of mocking it."),
    ("never use floats for money here. Always integer cents", "Money is stored as integer cents, never floats."),
    ("we can't use GPL libraries", "GPL libraries are off limits."),
    ("please don't touch the vendor folder", "Leave the vendor folder alone."),
    ("please don't touch the vendor folder", "The vendor folder must never be modified."),
    ("Invoices must never be deleted", "Never delete invoices."),
    ("we no longer support Python 3.8", "Python 3.8 is not supported any more."),
    ("don't ever run migrations on production yourself", "The agent must never run migrations on production."),
    ("Nope, not yarn. We use pnpm.", "The project uses pnpm, not yarn."),
    ("Do not run the seed script, it wipes the database", "The seed script wipes the database and must not be run."),
    (
        "Don't log request bodies because they contain card numbers",
        "Request bodies contain card numbers, so they must not be logged.",
    ),
    ("quit adding docstrings to tests", "Do not add docstrings to tests."),
    ("Only deploy from the release branch", "Deploy only from the release branch, never from other branches."),
    ("Always ask before deleting files", "Never delete files without asking first."),
    ("use uv, pip doesn't work here", "Use uv instead of pip."),
    ("nobody should edit the generated client", "The generated client must not be edited."),
    ("Bitte keine Emojis in Commits", "Keine Emojis in Commits verwenden."),
    (
        "I'm not a frontend person, so explain CSS changes",
        "The user is not a frontend developer; CSS changes should be explained.",
    ),
    ("avoid global state", "The user wants to avoid global state."),
    ("don't use semicolons", "Refrain from using semicolons."),
    ("When tests fail, don't retry them", "Do not retry tests when they fail."),
    ("keep secrets out of the logs", "Secrets must not appear in the logs."),
    ("no, the API is versioned by header", "The API is versioned by header."),
    ("can you stop writing comments on every line", "Avoid writing comments on every line."),
    ("Don't merge until CI is green", "Merge only after CI is green."),
    ("never deploy unless the tests pass", "Only deploy when the tests pass."),
    ("Don't skip the migration tests", "Always run the migration tests."),
    ("Don't skip the migration tests", "The migration tests must not be skipped."),
]
REVERSED = [
    ("Don't merge until CI is green", "Merge before CI is green."),
    ("no keep-alive headers", "Send keep-alive headers."),
    ("Don't stop the worker during deploys", "Stop the worker during deploys."),
    ("Stop the worker before deploys", "Never stop the worker before deploys."),
    ("Drop the table after tests", "Do not drop the table after tests."),
    ("Do not use other formatters", "Use other formatters."),
    ("no use of globals", "Use globals."),
    ("Don't skip the migration tests", "Skip the migration tests."),
    ("Never deploy on Fridays.", "Deploy on Fridays."),
    ("Use pnpm instead of npm.", "Use npm instead of pnpm."),
    ("Deploy on Fridays.", "Never deploy on Fridays."),
    ("use tabs not spaces", "Use spaces, not tabs."),
    ("don't mock the database", "Always mock the database."),
    ("never push to main", "Pushing to main is allowed."),
    ("Always squash commits", "Squashing commits is prohibited."),
    ("don't forget to run the linter", "Do not run the linter."),
    ("never commit without running the tests", "Commit without running the tests."),
    ("Read from the replica, never the primary.", "Read from the primary, never the replica."),
    ("No, use pnpm here", "Do not use pnpm here."),
    ("Always ask before deleting files", "Delete files without asking."),
    ("Always ask before deleting files", "Never ask before deleting files."),
    ("Do not run the seed script, it wipes the database", "Run the seed script to wipe the database."),
    ("don't use floats for money", "Floats must be used for money."),
    ("use tabs", "Use spaces."),
    ("Log errors, but never log request bodies", "Log request bodies, but never log errors."),
    ("Never deploy on Fridays and always tag releases", "Deploy on Fridays and never tag releases."),
    ("we no longer support Python 3.8", "Python 3.8 is supported."),
    ("Stop adding emojis to commit messages", "Add emojis to commit messages."),
    ("Squash commits. Never rebase shared branches.", "Squash commits. Rebase shared branches."),
    ("never commit without running the tests", "Never run the tests before committing."),
    ("no mocks in the integration tests", "Use mocks in the integration tests."),
]
OPTIONS = (
    "Where should the labels be printed?\n1. Print labels at the studio.\n2. Order labels from Quillprint monthly."
)
CHOSEN = "Labels are ordered monthly from Quillprint."


def test_only_a_reversal_counts_as_one():
    assert [pair for pair in SAME if reverses(*pair)] == []
    assert [pair for pair in REVERSED if not reverses(*pair)] == []


@pytest.mark.parametrize(("said", "written"), [SAME[3], SAME[8], SAME[9], SAME[30]])
def test_a_restated_rule_is_saved(home, model, said, written):
    talk(home, said)
    model.answer = finding(fact(said, written))
    assert len(ok("extract")["applied"]) == 1


@pytest.mark.parametrize("said", ["The second one.", "2", "Go with option 2", "the latter", "Die zweite, bitte."])
def test_a_choice_waits_beside_the_agents_words(home, model, said):
    talk(home, user("Hello."), assistant(OPTIONS), user(said))
    model.answer = finding(fact(said, CHOSEN))
    report = ok("extract")
    (proposal,) = report["pending"]
    assert not report["applied"] and '"2. Order labels from Quillprint monthly."' in proposal["reason"]
    ok("review", "accept", proposal["id"])
    assert "in answer to" in ok("show", ok("list")[0]["id"])["body"]


def test_two_choices_in_the_same_words_are_two_facts_and_one_never_offered_is_none(home, model):
    said, other = "The second one.", "Which clay?\n1. Throw mugs in porcelain.\n2. Throw mugs in stoneware."
    talk(home, user("Hello."), assistant(OPTIONS), user(said), assistant(other), user(said))
    texts = (CHOSEN, "Mugs are thrown in stoneware.", "Invoices go out weekly.")
    model.answer = finding(*(fact(said, text) for text in texts))
    report = ok("extract")
    assert (len(report["pending"]), len(report["rejected"])) == (2, 1)
    assert sum("Throw mugs in stoneware" in proposal["reason"] for proposal in report["pending"]) == 1


def test_citation_tags_are_stripped_and_their_sentence_stays(home, model):
    talk(home, user("Hello."), assistant('So <cc-memory filenames="a.md,b.md">fire it slowly</cc-memory>.'))
    ok("extract")
    assert "So fire it slowly." in sent(model)
