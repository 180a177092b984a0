"""Write the stored scenes again: `python -m clustlife_nb.datasets data`."""

import argparse
from pathlib import Path

from clustlife_nb.datasets.scenes import write_scenes

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write the two-tick scenes as CSV files.")
    parser.add_argument("folder", type=Path, help="an existing folder; data in a checkout")
    write_scenes(parser.parse_args().folder)
