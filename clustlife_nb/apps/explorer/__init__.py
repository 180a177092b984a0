"""The explorer: a Panel app that links a map, an alluvial diagram and the table of events."""

from clustlife_nb.apps.explorer.app import explore
from clustlife_nb.apps.explorer.server import serve

__all__ = ["explore", "serve"]
