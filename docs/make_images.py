"""Draw the pictures in docs/images. Needs the extra `dev`, and chromium on the PATH.

python docs/make_images.py
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import clustlife_nb as cl

IMAGES = Path(__file__).parent / "images"


def photograph(address, crowd):
    """The explorer, with the SPLIT that ends the cluster `crowd` chosen, and then with a jam."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(address)
        page.locator(".events tbody tr").first.wait_for()
        page.get_by_placeholder("Clusters", exact=True).fill(str(crowd))
        page.keyboard.press("Enter")
        page.locator(".events tbody tr", has_text="MERGE").wait_for()
        page.get_by_role("button", name="Last").click()
        page.locator(".events tbody tr", has_text="SPLIT").click()
        page.get_by_text("Its members are ringed").wait_for()
        page.wait_for_timeout(1500)  # For the canvases.
        page.screenshot(path=IMAGES / "explorer.png", full_page=True)

        page.locator(".data select").select_option("town")
        page.get_by_text("A simulated city").wait_for(state="hidden")
        page.get_by_role("button", name="Findings", exact=True).click()
        page.get_by_role("button", name="Jams").click()
        page.get_by_text("A jam is a stretch of road").wait_for()
        page.locator(".rows tbody tr").first.click()
        page.get_by_text("at its largest").wait_for()
        page.wait_for_timeout(3000)
        page.screenshot(path=IMAGES / "findings.png", full_page=True)


cl.figures.figure7().savefig(IMAGES / "figure7.png", dpi=150)
cl.figures.relations().savefig(IMAGES / "relations.png", dpi=150)

town = cl.datasets.load("town").sel(time="2024-05-03")
jams = town.clusters.jams(150)
where = town.clusters.plot.congestion_map(jams, bounds=(-1900, -1600, 1900, 1600))
cl.figures.save(where + town.clusters.plot.congestion(jams), IMAGES / "jams.png", width="double")

herd = cl.datasets.load("herd")
herd = herd.clusters.detect(herd.attrs["suggested_eps"], min_cluster=2)
storyline = herd.isel(time=slice(48)).clusters.plot.storyline(colour="sex")
cl.figures.save(storyline, IMAGES / "storyline.png", width="double")

city = cl.datasets.load("city").clusters.detect(50).clusters.smooth(2)
crowd = city.clusters.lifetimes()["max_members"].idxmax()
with TemporaryDirectory() as folder:
    city.clusters.save(Path(folder, "city.nc"))
    command = [Path(sys.executable).with_name("clustlife"), "explore", "city.nc", "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            photograph(re.search(r"http://\S+", server.stdout.readline()).group(), crowd)
        finally:
            server.terminate()
