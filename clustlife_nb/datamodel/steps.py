"""From a Dataset to blocks that say what was seen. All censoring and risk come from these."""

from collections.abc import Callable

import xarray as xr

from clustlife_nb.core.frames import CONTACT_GROUP, NEAR_LOSS, Frames
from clustlife_nb.core.seen.steps import Steps, see
from clustlife_nb.datamodel.blocks import Columns, collect_blocks, distant_beyond, frames_of
from clustlife_nb.datamodel.settings import by_names, settings_of
from clustlife_nb.datamodel.storage import Block, Job
from clustlife_nb.datamodel.unconfirmed import unconfirmed_ticks


def steps_of(ds: xr.Dataset) -> Steps:
    """All of a tracked Dataset at once."""
    return _seeing(ds)(frames_of(ds, _variables(ds), all_positions=True), 0)


def collect_steps(function: Callable[[Steps], Columns], ds: xr.Dataset, job: Job | str) -> Columns:
    """As `collect`. A job that looks forward from its own ticks needs a margin `after` them."""
    job, seeing = Job(job) if isinstance(job, str) else job, _seeing(ds)
    variables = list(dict.fromkeys([*job.variables, *_variables(ds)]))

    def of_block(frames: Frames, block: Block) -> Columns:
        return function(seeing(frames, block.first))

    return collect_blocks(of_block, ds, job._replace(variables=variables), all_positions=True)


def _variables(ds: xr.Dataset) -> list[str]:
    return [*by_names(ds), *(name for name in (CONTACT_GROUP, NEAR_LOSS) if name in ds)]


def _seeing(ds: xr.Dataset) -> Callable[[Frames, int], Steps]:
    settings, by = settings_of(ds), by_names(ds)
    rules, min_samples = settings.rules, settings.min_samples or settings.min_cluster
    unconfirmed, distant = unconfirmed_ticks(ds), distant_beyond(ds)
    return lambda frames, first: see(frames, rules, by, unconfirmed - first, distant, min_samples)
