"""A real browser: the Chromium or Chrome on the PATH."""

import contextlib
import shutil

import pytest
from playwright.sync_api import sync_playwright

_FLAGS = ["--disable-background-networking", "--disable-component-update", "--enable-unsafe-swiftshader"]
LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 760}
on_laptop_and_phone = pytest.mark.parametrize("window", [LAPTOP, PHONE], ids=["laptop", "phone"])


@contextlib.contextmanager
def page_at(url, window=LAPTOP):
    """The page, and a list of the scripts' errors and of requests that would have left this machine."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        browser, troubles = playwright.chromium.launch(executable_path=program, args=_FLAGS), []
        page = browser.new_page(viewport=window)
        page.route(
            lambda other: not other.startswith(url), lambda route: (troubles.append(route.request.url), route.abort())
        )
        page.on("pageerror", troubles.append)
        page.goto(url)
        yield page, troubles
        browser.close()
