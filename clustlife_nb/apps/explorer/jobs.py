"""What is left to do in a state: open data, find its clusters, or work out a finding."""

from collections.abc import Callable
from functools import partial

from clustlife_nb.apps.explorer.answers import Answer
from clustlife_nb.apps.explorer.findings import QUESTIONS
from clustlife_nb.apps.explorer.run import Data, Run
from clustlife_nb.apps.explorer.state import (
    EVENTS,
    FIELDS,
    FINDINGS,
    NEW_FILES,
    SCENE,
    SETTINGS,
    SUMMARY,
    UPLOAD,
    State,
)
from clustlife_nb.apps.explorer.upload import Upload
from clustlife_nb.apps.explorer.work import Job


def jobs_of(state: State) -> list[Job]:
    """List the work that is due. Everything else waits for the data and its clusters."""
    if state.pending:
        return [_catching_up(state)]
    jobs = [_finding(state, name) for name in QUESTIONS if state.is_due(name)]
    finding = state.on_show
    if state.view == FINDINGS and finding and state.row_on_map is not None and state.spot is None:
        locate = partial(finding.spot, state.row_on_map)
        key = finding, state.row_on_map
        jobs.append(Job(key, "Finding the row", locate, _setting("spot"), _setting("spot")))
    if state.view == EVENTS and state.tab == SUMMARY and state.summary is None:
        summary = state.run.summary
        done = _setting("summary")
        jobs.append(Job((summary,), "Summing up", lambda: summary.value, done, done))
    return jobs


def _setting(name: str) -> Callable[[State, object], State]:
    return lambda state, value: state.set(name, value)


def _catching_up(state: State) -> Job:
    def failed(cause: str) -> partial[State]:
        return partial(State.refused, cause=cause)

    if SCENE in state.pending:
        load = partial(State.bundled, state.choice)
        return Job((state.choice,), f"Opening {state.choice}", load, State.opened, failed(SCENE))
    if NEW_FILES in state.pending and (files := state.waiting):
        doing, read = f"Reading {files.name}", partial(_opened, files)
        return Job((files,), doing, read, State.opened, failed(NEW_FILES))
    if FIELDS in state.pending and (files := state.upload):
        doing = f"Reading {files.name}"
        return Job((files,), doing, partial(_read, files), State.reread, failed(FIELDS))
    data, given = state.data, state.settings
    return Job(
        (data, given),
        "Finding the clusters",
        lambda: Run.of(data, data.settings(given)),
        State.rerun,
        failed(SETTINGS),
    )


def _read(files: Upload) -> Data:
    return Data.of(*files.read(), files.name)


def _opened(files: Upload) -> State:
    return State.of(_read(files), UPLOAD, files)


def _finding(state: State, name: str) -> Job:
    options = state.options_of(name)
    return Job(
        (state.run, name, options),
        name,
        lambda: QUESTIONS[name].find(state.run, options).made(),
        lambda now, finding: now.answered(name, Answer(options, finding)),
        lambda now, refusal: now.answered(name, Answer(options, None, refusal)),
    )
