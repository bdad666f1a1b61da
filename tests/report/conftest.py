import shutil

import pytest

from gallery import make_gallery
from report_size import CHROMIUM_FLAGS


@pytest.fixture(scope="session")
def gallery(tmp_path_factory):
    """By kind, the path of a page."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("gallery"))
        patch.setenv("WHICHTOOL_CACHE", str(tmp_path_factory.mktemp("cache")))
        return make_gallery()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    playwright.expect.set_options(timeout=20_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def tab(browser):
    """Any console error, dialog or network request fails the test."""
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.url.startswith("file:") or trouble.append(r.url))
    yield page
    page.close()
    assert trouble == []
