"""Optional libraries, imported on first use."""

from importlib import import_module
from types import ModuleType

# The libraries are named, and never this project: it is not on PyPI, so pip could fetch another's.
EXTRAS = {
    "dask": '"dask[array,dataframe,distributed]" zarr',
    "excel": "python-calamine",
    "geo": "geopandas pyproj shapely",
    "ships": "tracktable-data",
    "video": "imageio-ffmpeg",
}


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of our extras, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {module}. Install it with: pip install {EXTRAS[extra]}"
        ) from error
