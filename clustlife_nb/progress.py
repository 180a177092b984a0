"""How long work shows its progress."""

from typing import Any

PROGRESS: dict[str, Any] = {"leave": False, "delay": 0.5, "disable": None}  # On a terminal only.
