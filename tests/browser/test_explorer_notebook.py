"""The explorer in a notebook, and in what is exported from one."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import expect

from tests.browser.explorer import expect_all_in_view, wait_for_title
from tests.browser.jupyterlab import jupyterlab


def test_in_a_dark_notebook_on_a_laptop(page, tmp_path):
    """It is readable, fits, takes a file of 30 MB, notices a silent kernel, and exports."""
    rows = np.arange(30_000)
    table = pd.DataFrame({"id": rows % 4, "t": rows // 4, "x": rows % 4, "y": 0})
    table = table.assign(x=table["x"] + 99 * (rows % 4000 == 2003), remark="-" * 1000)
    table.to_csv(tmp_path / "large.csv", index=False)
    page.set_viewport_size({"width": 1024, "height": 768})
    with jupyterlab(tmp_path) as run:
        pid = "import os, pathlib; _ = pathlib.Path('pid').write_text(str(os.getpid()))"
        run(page, [pid, "import clustlife_nb as cl\ncl.datasets.load('split').clusters.explore()"])
        page.locator(".events tbody tr").first.click()
        page.evaluate(
            "jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})"
        )
        expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
        page.locator(".explorer").evaluate("part => part.scrollIntoView()")
        expect_all_in_view(page)
        for text in "To cluster 1", "min_cluster:", "count_strays", "Summary", "Zoom out", "others":
            ink = page.get_by_text(text).first.evaluate("part => getComputedStyle(part).color")
            assert max(map(int, re.findall(r"\d+", ink)[:3])) < 120, text

        # JupyterLab has its own use for these keys.
        page.locator(".events button").first.press("ArrowDown")
        page.keyboard.press("Enter")
        expect(page.get_by_text("END of cluster 0:")).to_be_visible()
        page.get_by_role("button", name="Findings").press("Enter")
        wait_for_title(page, "Who associates with whom")
        with page.expect_download() as download:
            page.get_by_role("button", name="CSV").press("Enter")
        assert "share" in pd.read_csv(download.value.path())
        page.get_by_role("button", name="Events").press("Enter")

        page.get_by_role("combobox").filter(has_text="city").select_option("Upload a file…")
        page.get_by_label("Files", exact=True).set_input_files(tmp_path / "large.csv")
        expect(page.get_by_text("4 trajectories, 7,500 ticks")).to_be_visible()

        page.evaluate("jupyterapp.commands.execute('docmanager:save').then(() => {})")

        notice = page.locator(".explorer").get_by_role("alert")
        expect(notice).to_be_hidden()
        kernel = psutil.Process(int((tmp_path / "pid").read_text()))
        kernel.suspend()
        try:
            page.locator(".min_shared .noUi-handle").press("ArrowRight")
            expect(notice).to_contain_text("from before your last change")
        finally:
            kernel.resume()
        expect(notice).to_be_hidden()
        page.goto("about:blank")  # Or it would complain that the server has gone.

    [notebook] = tmp_path.glob("*.ipynb")
    offline = [f"--HTMLExporter.{name}_url=" for name in ("require_js", "mathjax")]
    export = [sys.executable, "-m", "nbconvert", "--to=html", *offline, "--output=page", notebook]
    subprocess.run(export, capture_output=True, check=True)
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.get_by_role("alert")).to_contain_text("This is a still picture")
    expect(page.locator(".events tbody tr").first).to_contain_text("SPLIT")
    expect(page.locator(".explorer canvas").first).to_be_visible()
