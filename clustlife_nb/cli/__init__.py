"""The `clustlife` command."""

from clustlife_nb.cli.commands import main

__all__ = ["main"]
