"""Study how groups of moving things form, merge, split and dissolve."""

from importlib import import_module
from importlib.metadata import version
from types import ModuleType

from clustlife_nb import accessor, datasets
from clustlife_nb.core.relations.definitions import RELATIONS
from clustlife_nb.datamodel.netcdf import open_dataset
from clustlife_nb.io.read import read
from clustlife_nb.io.write import write_table
from clustlife_nb.reporting.quality import quality
from clustlife_nb.resampling.resample import resample
from clustlife_nb.tracking.labels import from_labels

__version__ = version("clustlife_nb")
__all__ = [
    "RELATIONS",
    "accessor",
    "datasets",
    "from_labels",
    "open_dataset",
    "quality",
    "read",
    "resample",
    "write_table",
]

# These load the plotting libraries, so they wait until they are used.
_ON_FIRST_USE = {"classroom": "apps.classroom", "figures": "viz.figures"}


def __getattr__(name: str) -> ModuleType:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{_ON_FIRST_USE[name]}")


def __dir__() -> list[str]:
    return [*__all__, *_ON_FIRST_USE]
