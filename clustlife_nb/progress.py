"""How long work shows its progress: the keywords for tqdm."""

import os
import sys
from typing import Any

PROGRESS: dict[str, Any] = {"leave": False, "delay": 0.5, "disable": None}  # Not in a log file.
if type(sys.stdout).__module__.startswith(("ipykernel", "google.colab")):
    # One line of text, which a notebook redraws in place. A widget would cost even quick work time.
    PROGRESS |= {"disable": False, "file": sys.stdout, "position": 0, "ncols": 80}
if os.environ.get("TQDM_DISABLE"):  # tqdm's own switch, which the keywords above would overrule.
    PROGRESS["disable"] = True
