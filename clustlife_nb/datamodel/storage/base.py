"""What every storage can do: read, work on and write the Dataset, a block of ticks at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import xarray as xr

from clustlife_nb.core import kernel
from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.identity import Seam
from clustlife_nb.progress import progress

Result = TypeVar("Result")
Reader = Callable[[int, int], Frames]

_BLOCK_ROWS = 2**19  # In smaller blocks, threads mostly wait for each other's Python.
_FEWEST_TICKS = 16  # For each two ticks of margin, or the margins would be much of the work.


class Block(NamedTuple):
    """The ticks from `start` up to `stop`. Its frames add margins: from `first` up to `end`."""

    start: int
    stop: int
    first: int
    end: int

    def own(self, frames: Frames) -> Frames:
        """The block's frames without their margins."""
        return frames.window(self.start - self.first, self.stop - self.first)


class Parcels(NamedTuple):
    """Work on one block that is dealt out among workers. Its results are further arguments."""

    deal: Callable[[Frames, int], Sequence[Any]]  # into this many parcels
    work: Callable[[Any], Array]


class Job(NamedTuple):
    """What a function of blocks needs. By default each pair of consecutive ticks is in one."""

    doing: str  # for the progress bar
    before: int = 1  # ticks of margin
    after: int = 0
    variables: Sequence[str] = ()  # to read into `Frames.values`
    threads: bool = True
    in_order: bool = False  # in this process, so that a block can go on from the last
    parcels: Parcels | None = None
    lists_pairs: bool = False  # These far outnumber the rows, so its blocks are smaller.

    def blocks(self, start: int, stop: int, n_ticks: int, n_rows: int, least: int) -> list[Block]:
        """Cut some ticks, which have `n_rows` rows, into blocks: `least`, if they are large."""
        length = stop - start
        n_large = n_rows // _BLOCK_ROWS + 1
        n_small = 4 * n_rows // _BLOCK_ROWS + 1  # A block is at least a quarter of a large one.
        wanted = n_small if self.lists_pairs else max(n_large, min(n_small, least))
        shortest = _FEWEST_TICKS * max((self.before + self.after) // 2, 1)
        allowed = max(length // shortest, min(length, least))
        n_blocks = min(wanted, allowed)
        cuts = (start + length * k // n_blocks for k in range(n_blocks + 1))
        return [self.block(*ends, n_ticks) for ends in pairwise(cuts)]

    def block(self, start: int, stop: int, n_ticks: int) -> Block:
        return Block(start, stop, max(start - self.before, 0), min(stop + self.after, n_ticks))


class Written(NamedTuple):
    """A block's own ticks, whose `values` are to be variables of the Dataset."""

    frames: Frames
    seam: Seam | None = None  # If "cluster" holds the block's own ids, to be made the run's.


def sorted_axes(ds: xr.Dataset) -> xr.Dataset:
    """The Dataset with its trajectories and its times in rising order."""
    dims = [dim for dim in ("trajectory", "time") if not ds.indexes[dim].is_monotonic_increasing]
    return ds.sortby(dims) if dims else ds


class Storage(ABC):
    """Positions and ids exactly as the Dataset holds them."""

    is_grid = True  # So that xarray's own selections apply to it.

    def __init__(self, ds: xr.Dataset) -> None:
        self.ds, self.n_ticks, self.width = ds, ds.sizes["time"], ds.sizes["trajectory"]

    @property
    def n_rows(self) -> int:
        """At least the number of positions."""
        return self.n_ticks * self.width

    @abstractmethod
    def reader(self, variables: Sequence[str] = ()) -> Reader:
        """The function that gives the frames from one tick up to another."""

    @abstractmethod
    def write(self, function: Callable[..., Written], job: Job) -> xr.Dataset:
        """The Dataset with the variables that the function makes of each block."""

    @abstractmethod
    def holding(self, frames: Frames) -> xr.Dataset:
        """A Dataset in memory on the same axes, with only these frames' positions and values."""

    @abstractmethod
    def id_sums(self) -> Array:
        """Each tick's checksum."""

    def ticks_with(self, id: int) -> Array:
        """The ticks at which a cluster exists."""
        return np.flatnonzero((self.ds.variables["cluster"] == id).any("trajectory").values)

    def window(self, start: int, stop: int) -> xr.Dataset:
        return self.ds.isel(time=slice(start, stop))

    def in_order(self) -> xr.Dataset:
        """The Dataset with both axes sorted."""
        return sorted_axes(self.ds)

    def positions_only(self) -> xr.Dataset:
        """The Dataset without its ids."""
        return self.ds.drop_vars("cluster", errors="ignore")

    def map(self, function: Callable[..., Result], job: Job) -> Iterator[Result]:
        """The result of `function(frames, block)` for each block, in order."""
        read, n_threads = self.reader(job.variables), kernel.n_threads()
        blocks = job.blocks(0, self.n_ticks, self.n_ticks, self.n_rows, n_threads)

        def work(block: Block) -> Result:
            frames = read(block.first, block.end)
            done = map(job.parcels.work, job.parcels.deal(frames, 1)) if job.parcels else ()
            return function(frames, block, *done)

        in_parallel = job.threads and not job.in_order and len(blocks) > 1
        with ThreadPoolExecutor(n_threads) as pool:
            results = pool.map(work, blocks) if in_parallel else map(work, blocks)
            try:
                yield from progress(results, job.doing, len(blocks))
            finally:
                pool.shutdown(cancel_futures=True)
