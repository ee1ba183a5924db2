"""Put a dream's batches to a model, a few at a time and in two rounds each."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from memtui.dream.consolidation.session import Session
from memtui.errors import ModelError, UsageError
from memtui.llm import Model
from memtui.llm.call import BadAnswer, CapReached, Json, PromptTooLarge, RefusedBefore, TimeUp, TooLong
from memtui.review.report import Progress, Report
from memtui.text import counted

AT_ONCE, ROUNDS = 4, 2
ERRORS_UNTIL_STOP = 3
SMALLER = "Or set dream_context to the number of tokens that the model has."


def consult(
    model: Model, sessions: Sequence[Callable[[], Session]], finish: Callable[[Session], None], progress: Progress
) -> Report:
    """Start each session in turn, and pass it to `finish` after its last round. One that fails holds up no other."""
    errors: list[str] = []
    skipped: list[str] = []
    running: dict[Future[Json], tuple[Session, int]] = {}
    waiting, failures, ended = list(reversed(sessions)), 0, 0
    with ThreadPoolExecutor(AT_ONCE) as pool:
        try:
            while running or waiting:
                progress("Asking the model", ended, len(sessions))
                # A batch starts only if its second round is sure to fit the cap.
                room = model.caps.max_calls - model.usage.calls - ROUNDS * len(running)
                if waiting and (not running or (len(running) < AT_ONCE and room >= ROUNDS)):
                    session = waiting.pop()()
                    schema = session.schema(without=("refute", "withdraw"))
                    running[pool.submit(model.ask, session.task(), session.material, schema)] = session, 1
                    continue
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    session, number = running.pop(future)
                    try:
                        session.take(future.result())
                    except (PromptTooLarge, RefusedBefore) as error:
                        skipped.append(str(error))
                    except (BadAnswer, UsageError) as error:
                        errors.append(f"{error} {SMALLER}" if isinstance(error, TooLong) else str(error))
                    except (ModelError, TimeUp) as error:
                        errors.append(str(error))
                        failures += 1
                    except CapReached as error:
                        left = counted(len(waiting) + len(running) + 1, "batch", "batches")
                        skipped += [f"{error} The next run goes on with {left}."] * (failures < ERRORS_UNTIL_STOP)
                        waiting = []
                    else:
                        if number < min(ROUNDS, model.caps.max_calls) and session.needs_checking:
                            prompt = f"{session.material}\n\n{session.outcome(with_operations=True)}"
                            schema = session.schema(without=("probe",))
                            running[pool.submit(model.ask, session.task(), prompt, schema)] = session, number + 1
                            continue
                        finish(session)
                    ended += 1
                if failures >= ERRORS_UNTIL_STOP:
                    model.stop()
        finally:
            model.stop()
    return Report(errors=list(dict.fromkeys(errors)), skipped=list(dict.fromkeys(skipped + model.dropped))).using(model)
