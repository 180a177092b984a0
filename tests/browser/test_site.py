"""The built site opens from disk, with no network."""

from pathlib import Path

import pytest

SITE = Path(__file__).parents[2] / "build/site"
pytestmark = pytest.mark.built_site
