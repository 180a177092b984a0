"""From a Dataset to blocks that say what was seen. All censoring and risk come from these."""

from collections.abc import Callable

import xarray as xr

from clustlife_nb.core.frames import CONTACT_GROUP, NEAR_LOSS, Frames
from clustlife_nb.core.seen.steps import Steps, see
from clustlife_nb.datamodel.blocks import (
    Columns,
    collect_blocks,
    distant_beyond,
    frames_of,
    with_all_positions,
)
from clustlife_nb.datamodel.settings import by_names, rules_of
from clustlife_nb.datamodel.storage import Block, Job
from clustlife_nb.datamodel.unconfirmed import unconfirmed_ticks


def steps_of(ds: xr.Dataset) -> Steps:
    """All of a tracked Dataset at once."""
    return _seeing(ds)(frames_of(with_all_positions(ds), _variables(ds)), 0)


def collect_steps(function: Callable[[Steps], Columns], ds: xr.Dataset, job: Job | str) -> Columns:
    """As `collect`. A job that looks forward from its own ticks needs a margin `after` them."""
    job, seeing = Job(job) if isinstance(job, str) else job, _seeing(ds)
    variables = list(dict.fromkeys([*job.variables, *_variables(ds)]))

    def of_block(frames: Frames, block: Block) -> Columns:
        return function(seeing(frames, block.first))

    return collect_blocks(of_block, with_all_positions(ds), job._replace(variables=variables))


def _variables(ds: xr.Dataset) -> list[str]:
    return [*by_names(ds), *(name for name in (CONTACT_GROUP, NEAR_LOSS) if name in ds)]


def _seeing(ds: xr.Dataset) -> Callable[[Frames, int], Steps]:
    rules, by, unconfirmed, distant = (
        rules_of(ds),
        by_names(ds),
        unconfirmed_ticks(ds),
        distant_beyond(ds),
    )
    min_samples = int(ds.attrs.get("min_samples", 1))
    return lambda frames, first: see(frames, rules, by, unconfirmed - first, distant, min_samples)
