"""Positions on (trajectory, time) as Dask arrays. A task holds every trajectory at some ticks."""

import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, pairwise

import dask
import dask.array as da
import numpy as np
import pyarrow as pa
import xarray as xr
from tqdm import tqdm

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.identity import Seam, renumber, stitch
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.datamodel.dask import running
from clustlife_nb.datamodel.schema import ATTRS, GRID, axes_of
from clustlife_nb.datamodel.storage.base import Block, Job, Reader, Result, Written
from clustlife_nb.datamodel.storage.grid import Grid, as_grids, frames_in, sums_of
from clustlife_nb.progress import PROGRESS

_FEWEST_PARCELS = 4
_PARCEL_CELLS = 2**18
_OBJECTS = np.empty((0, 0), object)  # Tells Dask what kind of array a task gives.


class Chunked(Grid):
    def reader(self, variables: Sequence[str] = ()) -> Reader:
        def read(start: int, stop: int) -> Frames:
            # Together, or work that the grids share would be done for each.
            lazy = {k: v[start:stop] if len(v) > 1 else v for k, v in self.grids(variables).items()}
            [some] = dask.compute({name: grid.data for name, grid in lazy.items()})
            grids = {name: np.asarray(grid) for name, grid in some.items()}
            return frames_in(grids, axes_of(self.ds), variables)

        return read

    def map(self, function: Callable[..., Result], job: Job) -> Iterator[Result]:
        results = self._each_chunk(function, job, self._cuts(job), _boxed)
        return chain.from_iterable(running.persisted(results, job.doing).compute().ravel())

    def write(self, function: Callable[..., Written], job: Job) -> xr.Dataset:
        """Each block is worked on once, now, and what it gives is kept compressed.

        Ids and states change little from tick to tick, so they then take a small part of the
        positions' memory, and no table has to find them again.
        """
        work, cuts = partial(_compressed, function, self.width), self._cuts(job)
        if job.in_order:
            cuts = self._merged(cuts, running.CHUNK_CELLS // self.width)
            read = self.reader(job.variables)
            blocks = [job.block(*ends, self.n_ticks) for ends in pairwise(cuts)]
            parts = [
                _packed([work(read(block.first, block.end), block)])
                for block in tqdm(blocks, job.doing, **PROGRESS)
            ]
            packed = _one_each(parts).map_blocks(np.ndarray.item, meta=np.empty((0, 0), np.uint8))
        else:
            packed = self._each_chunk(work, job, cuts, _packed)
        packed = running.persisted(packed, job.doing)

        notes = packed.map_blocks(_notes, meta=_OBJECTS).compute().ravel()
        seams, dtypes = [seam for chunk in notes for seam, _ in chunk], notes[0][0][1]
        tables = iter(stitch(seams) if seams[0] else seams)
        tables_of = _one_each([list(islice(tables, len(chunk))) for chunk in notes])
        shape = tuple(np.diff(cuts).tolist()), (self.width,)
        variables = {}
        for name, dtype in dtypes.items():
            meta = np.empty((0, 0), dtype)
            grid = da.map_blocks(_unpacked, packed, tables_of, name, chunks=shape, meta=meta)
            # Chunks that were joined for the work are cut again, as Zarr needs even ones.
            variables[name] = GRID, grid.rechunk({0: self._lengths()}).T, ATTRS.get(name)
        return self.ds.assign(variables)

    def id_sums(self) -> Array:
        ids = self.ds["cluster"].transpose(*GRID).chunk(trajectory=-1).data.T
        return np.asarray(ids.map_blocks(sums_of, drop_axis=1, meta=np.empty(0, np.uint32)))

    def _lengths(self) -> tuple[int, ...]:
        return next(tuple(grid.chunks[0]) for grid in self.grids(()).values() if grid.chunks)

    def _cuts(self, job: Job) -> list[int]:
        """The first tick of each chunk, and the number of ticks. A margin reaches one chunk far."""
        return self._merged(
            offsets_of(np.array(self._lengths())).tolist(), max(job.before, job.after)
        )

    def _merged(self, cuts: list[int], shortest: int) -> list[int]:
        kept = [0]
        for cut in cuts:
            if min(cut - kept[-1], self.n_ticks - cut) >= max(shortest, 1):
                kept.append(cut)
        return [*kept, self.n_ticks]

    def _each_chunk(
        self,
        function: Callable[..., Result],
        job: Job,
        cuts: list[int],
        pack: Callable[[list[Result]], Array],
    ) -> da.Array:
        """A column with an entry for each chunk: the function's results for its blocks, packed."""
        n_ticks, width, axes = self.n_ticks, self.width, axes_of(self.ds)
        lengths, grids = tuple(np.diff(cuts).tolist()), self.grids(job.variables)
        constant = {name: grid.values for name, grid in grids.items() if len(grid) < n_ticks}
        changing = {
            name: grid.chunk({"time": lengths, "trajectory": -1}).data
            for name, grid in grids.items()
            if name not in constant
        }
        names, arrays = list(changing), list(changing.values())
        if len(lengths) > 1:
            depth = {0: (job.before, job.after), 1: 0}
            arrays = [da.overlap.overlap(array, depth, "none") for array in arrays]

        def read(chunk: int, block: Block, own: Sequence[Array]) -> Frames:
            first = max(cuts[chunk] - job.before, 0)
            some = [grid[block.first - first : block.end - first] for grid in own]
            return frames_in(dict(zip(names, some, strict=False)) | constant, axes, job.variables)

        def each_block(chunk: int, *own: Array) -> Array:
            start, stop = cuts[chunk : chunk + 2]
            n_rows = 0 if job.parcels else (stop - start) * width  # Parcels are of a whole chunk.
            own, done = (own[:-1], own[-1].ravel()) if job.parcels else (own, np.empty(0))
            blocks = job.blocks(start, stop, n_ticks, n_rows, 1)
            return pack([function(read(chunk, block, own), block, *done) for block in blocks])

        if parcels := job.parcels:
            # Only the data say what there is to deal out, so the number of parcels is fixed.
            n_parcels = max(_FEWEST_PARCELS, math.ceil(width * max(lengths) / _PARCEL_CELLS))

            def deal(chunk: int, *own: Array) -> Array:
                frames = read(chunk, job.block(cuts[chunk], cuts[chunk + 1], n_ticks), own)
                return np.hstack([_boxed(parcel) for parcel in parcels.deal(frames, n_parcels)])

            dealt = _by_chunk(deal, arrays, n_parcels).rechunk({1: 1}, method="tasks")
            done = dealt.map_blocks(partial(_work_on_parcel, parcels.work), meta=_OBJECTS)
            arrays.append(done.rechunk({1: -1}, method="tasks"))
        return _by_chunk(each_block, arrays, 1)


def _by_chunk(function: Callable[..., Array], arrays: list[da.Array], n_columns: int) -> da.Array:
    """A row of objects for each chunk. The function, with all it holds, is in the graph once."""
    n_chunks = arrays[0].numblocks[0]
    return da.map_blocks(
        _call,
        dask.delayed([function], traverse=False),
        da.arange(n_chunks, chunks=1)[:, None],
        *arrays,
        token=function.__name__,
        chunks=((1,) * n_chunks, (n_columns,)),
        meta=_OBJECTS,
    )


def _call(function: list[Callable[..., Array]], chunk: Array, *arrays: Array) -> Array:
    return function[0](chunk.item(), *arrays)


def _work_on_parcel(work: Callable[[object], Array], parcel: Array) -> Array:
    return _boxed(work(parcel.item()))


def _boxed(value: object) -> Array:
    box = np.empty((1, 1), object)
    box[0, 0] = value
    return box


def _one_each(values: Sequence[object]) -> da.Array:
    return da.from_array(np.vstack([_boxed(value) for value in values]), chunks=1, name=False)


Compressed = tuple[dict[str, tuple[bytes, tuple[int, ...], np.dtype[np.generic]]], Seam | None]


def _compressed(function: Callable[..., Written], width: int, *arguments: object) -> Compressed:
    grids, seam = as_grids(function, width, *arguments)
    return {k: (pa.compress(v, "zstd", True), v.shape, v.dtype) for k, v in grids.items()}, seam


def _packed(blocks: list[Compressed]) -> Array:
    """As bytes, which Dask can weigh, and so move to disk when a worker is full."""
    return np.frombuffer(pickle.dumps(blocks), np.uint8)[None]


def _notes(packed: Array) -> Array:
    blocks: list[Compressed] = pickle.loads(packed.tobytes())
    return _boxed([(seam, {k: v[2] for k, v in grids.items()}) for grids, seam in blocks])


def _unpacked(packed: Array, tables: Array, name: str) -> Array:
    parts = []
    for (grids, _), table in zip(pickle.loads(packed.tobytes()), tables.item(), strict=True):
        data, shape, dtype = grids[name]
        grid = np.frombuffer(pa.decompress(data, math.prod(shape) * dtype.itemsize, "zstd"), dtype)
        is_renumbered = name == "cluster" and table is not None
        parts.append((renumber(grid, table) if is_renumbered else grid).reshape(shape))
    return np.concatenate(parts)
