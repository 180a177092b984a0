"""The explorer in a stock Firefox, which Playwright cannot drive and Mozilla's Marionette can."""

import shutil
import socket

import pandas as pd
import pytest

from tests.apps.explorer import fixes
from tests.browser.explorer import COMMAND, FOCUS
from tests.browser.servers import PATIENCE_S, running

marionette = pytest.importorskip("marionette_driver")
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")  # Marionette's own log file.

_ALL = """
const all = root => [...root.querySelectorAll("*")].flatMap(
  part => [part, ...part.shadowRoot ? all(part.shadowRoot) : []]
)
const parts = all(document)
"""


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def until(self, condition):
        return marionette.Wait(self.driver, PATIENCE_S).until(lambda _: condition())

    def run(self, script, *arguments):
        return self.driver.execute_script(_ALL + script, arguments, sandbox=None)

    def find(self, selector):
        script = "return parts.find(part => part.matches(arguments[0]))"
        return self.until(lambda: self.run(script, selector))

    def sees(self, text):
        script = (
            "return parts.some(part => !part.childElementCount && part.checkVisibility()"
            " && part.textContent.includes(arguments[0]))"
        )
        self.until(lambda: self.run(script, text))

    def press(self, keys):
        self.driver.actions.sequence("key", "keyboard").send_keys(keys).perform()

    def tab_to(self, name, then=marionette.keys.Keys.ENTER):
        for _ in range(90):
            self.press(marionette.keys.Keys.TAB)
            label, is_marked = self.run(f"return ({FOCUS})()")
            assert is_marked, label
            if label.startswith(name):
                return self.press(then)
        pytest.fail(f"Tab never reaches {name}.")


@pytest.fixture
def firefox(tmp_path):
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        pytest.skip("this test needs firefox on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    prefs = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    prefs["browser.download.alwaysOpenPanel"] = False
    log = str(tmp_path / "gecko.log")
    with running(COMMAND, tmp_path, r"http://\S+") as address:
        driver = marionette.marionette.Marionette(
            port=port, bin=path, headless=True, prefs=prefs, gecko_log=log
        )
        try:
            driver.start_session()
            driver.navigate(address)
            yield Firefox(driver)
        finally:
            driver.cleanup()


def test_play_an_upload_the_keyboard_and_the_downloads(firefox, tmp_path):
    firefox.sees("A simulated city")
    firefox.tab_to("Play")
    firefox.sees("Pause")
    firefox.find(".bk-input").send_keys("Upload")
    firefox.sees("Up to 200 MB")
    fixes().rename(columns={"who": "id"}).to_csv(tmp_path / "walk.csv", index=False)
    firefox.find("[aria-label=Files]").send_keys(str(tmp_path / "walk.csv"))
    firefox.sees("Try step=")
    firefox.tab_to("step", "1min" + marionette.keys.Keys.ENTER)
    firefox.sees("Page 1 of 1")
    firefox.tab_to("Play", "")
    firefox.tab_to("GROUP")
    firefox.sees("GROUP of cluster 0:")
    firefox.tab_to("Download")
    events = tmp_path / "events.csv"
    firefox.until(lambda: events.exists() and events.stat().st_size)
    assert "GROUP" in set(pd.read_csv(events)["relation"])
    firefox.tab_to("Save")
    firefox.sees("The chosen event")
    firefox.tab_to("PNG")
    firefox.until((tmp_path / "cluster_map.png").exists)
