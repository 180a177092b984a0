"""What each command does."""

import logging
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import xarray as xr

from clustlife_cli import arguments as options
from clustlife_cli.arguments import given
from clustlife_cli.results import check_folder, write_results
from clustlife_nb import datasets
from clustlife_nb.datamodel.dask.workers import dask_client
from clustlife_nb.datamodel.netcdf import open_dataset
from clustlife_nb.datamodel.settings import Settings
from clustlife_nb.inference.tuning import suggest_eps
from clustlife_nb.io.read import read
from clustlife_nb.reporting.quality import quality
from clustlife_nb.reporting.run_tables import RunTables
from clustlife_nb.reporting.summary import summary_of
from clustlife_nb.resampling.limits import GridTooLarge
from clustlife_nb.resampling.partitions import read_lazily
from clustlife_nb.resampling.resample import resample
from clustlife_nb.tracking.replay import replay


def _run(arguments: Namespace) -> None:
    check_folder(arguments.out, arguments.files)
    logging.getLogger("clustlife_nb").setLevel(logging.ERROR)  # The summary counts dropped rows.
    cluster, gridding = given(arguments, options.WORKERS), given(arguments, options.RESAMPLE)
    chunks = getattr(arguments, "chunks", "auto" if cluster else None)
    with dask_client(**cluster) if cluster else nullcontext():
        fixes = (read_lazily if chunks else read)(arguments.files, **_reading(arguments))
        try:
            ds = resample(fixes, chunks=chunks, **gridding)
        except GridTooLarge:
            ds = resample(fixes, ragged=True, **gridding)
        del fixes  # As large as all the rest.
        if "eps" not in arguments:
            raise ValueError(
                "Give eps=, the largest distance between two neighbours. The distances in this "
                f"data suggest eps={_suggested_eps(ds, arguments):g}."
            )
        ds.attrs["title"] = _title(arguments.files)
        _finish(replay(ds, _settings(arguments)), arguments)


def _demo(arguments: Namespace) -> None:
    check_folder(arguments.out)
    ds = datasets.load(arguments.scene)
    for name in ("eps", "min_cluster"):
        vars(arguments).setdefault(name, ds.attrs[f"suggested_{name}"])
    print(ds.attrs["title"], end="\n\n")
    _finish(replay(ds, _settings(arguments)), arguments)


def _explore(arguments: Namespace) -> None:
    from clustlife_nb.apps.explorer import serve
    from clustlife_nb.apps.explorer.code import call, reading_code

    files = arguments.files
    reading, gridding = _reading(arguments), given(arguments, options.RESAMPLE)
    asked = given(arguments, options.CLUSTERS)
    if not files:
        if reading or gridding or asked:
            raise ValueError(
                "These options say how to read a file. Name a file, or leave the options out."
            )
        ds, code = None, ""
    elif len(files) == 1 and files[0].endswith(".nc") and not (reading or gridding or asked):
        ds, code = open_dataset(files[0]), f"ds = {call('cl.open_dataset', files[0])}"
    else:
        ds = resample(read(files, **reading), **gridding)
        calls = {}
        if asked:
            if "eps" not in arguments:
                arguments.eps = _suggested_eps(ds, arguments)
            ds, calls = replay(ds, _settings(arguments)), dict(_settings(arguments).calls())
        code = reading_code(files, reading, gridding, **calls)
    serve(ds, port=arguments.port, open_browser=not arguments.no_browser, source=code)


def _figures(arguments: Namespace) -> None:
    from clustlife_nb.viz.figures import write_figures

    write_figures(arguments.out)
    print(f"Wrote figure7, figure8 and relations to {arguments.out} as SVG, PDF and PNG.")


def _lessons(arguments: Namespace) -> None:
    from clustlife_nb.apps.classroom import write_lessons

    write_lessons(arguments.out, **given(arguments, ["seed"]))
    print(f"Wrote {arguments.out}. It opens in a browser, without Python or a network.")


def _reading(arguments: Namespace) -> dict[str, Any]:
    """The keywords of `read`, keeping the columns that the rules for neighbours name."""
    of_resample = ["schedule"] if "origin" in arguments else []  # It is no column of the file.
    by = [name for name in vars(arguments).get("by", []) if name not in of_resample]
    keep = [*vars(arguments).get("keep", []), *by]
    if vars(arguments).get("where", "moving") != "moving":
        keep.append(arguments.where)
    return given(arguments, options.READ) | ({"keep": list(dict.fromkeys(keep))} if keep else {})


def _settings(arguments: Namespace) -> Settings:
    windows = (arguments.smooth,) if "smooth" in arguments else ()
    return Settings(**given(arguments, options.DETECT | options.MOTION), windows=windows)


def _title(files: list[str]) -> str:
    """Names without their folders, since a report gets passed around."""
    return Path(files[0]).resolve().name + (f" and {len(files) - 1} more" if files[1:] else "")


def _suggested_eps(ds: xr.Dataset, arguments: Namespace) -> float:
    return suggest_eps(ds, **given(arguments, ["min_cluster"]))


def _finish(ds: xr.Dataset, arguments: Namespace) -> None:
    run = RunTables(ds)
    print(quality(ds), summary_of(run), "", sep="\n\n", end="", flush=True)
    names = write_results(run, arguments.out, arguments.draw)
    print(f"Wrote {', '.join(names)} to {arguments.out}")


COMMANDS = {
    "run": _run,
    "demo": _demo,
    "explore": _explore,
    "figures": _figures,
    "lessons": _lessons,
}
