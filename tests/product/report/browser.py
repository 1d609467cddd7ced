"""Opens pages in Chromium as a reader would, and prints what is wrong with them. Exits 1 if anything is.

browser.py [--screenshots DIR] PAGE.html...
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from playwright.sync_api import Browser, Page, Route, sync_playwright

Scheme = Literal["light", "dark"]
VIEWS: list[tuple[int, Scheme]] = [(1280, "light"), (390, "dark")]
OTHER_WIDTHS = [320, 601, 768, 1001, 1080, 1920]
# Of an A4 page within its margins.
PRINTED_WIDTH = 718
FEWEST_WORDS_ON_FIRST_PAGE = 60
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LAYOUT_FAULTS = (Path(__file__).parent / "layout_faults.js").read_text()


def copy_faults(page: Page) -> Iterator[str]:
    """The first and the last button must copy the text that stands beside them."""
    names = page.locator("button").evaluate_all("buttons => buttons.map(button => button.ariaLabel)")
    if len(set(names)) < len(names):
        yield "two buttons share a name"
    blocks = page.locator(".paste:visible")
    for block in [blocks.first, blocks.last] if blocks.count() else []:
        page.evaluate("navigator.clipboard.writeText('')")
        block.get_by_role("button").click()
        block.get_by_text("Copied").wait_for()
        copied = page.evaluate("navigator.clipboard.readText()")
        if copied != block.locator("pre").text_content():
            yield f"the button copied {copied!r}"


def printing_faults(page: Page) -> Iterator[str]:
    page.emulate_media(media="print")
    page.set_viewport_size({"width": PRINTED_WIDTH, "height": 800})
    yield from (f"printed: {fault}" for fault in page.evaluate(LAYOUT_FAULTS)[:3])
    first_page = page.pdf(format="A4", page_ranges="1")
    words = subprocess.run(["pdftotext", "-", "-"], input=first_page, capture_output=True, check=True).stdout.split()
    if len(words) < FEWEST_WORDS_ON_FIRST_PAGE:
        yield "printed: the first page is nearly empty"


def hover_faults(page: Page) -> Iterator[str]:
    strips = page.locator(".hover")
    if strips.count():
        strips.first.locator("rect").hover()
        if strips.first.evaluate("strip => getComputedStyle(strip).opacity") != "1":
            yield "no values show on hover"


def faults_in_view(browser: Browser, path: Path, width: int, scheme: Scheme, screenshots: Path | None) -> list[str]:
    faults: list[str] = []

    def allow_only_the_page(route: Route) -> None:
        if route.request.url == path.as_uri():
            route.continue_()
        else:
            faults.append(f"requested {route.request.url}")
            route.abort()

    with browser.new_context(
        viewport={"width": width, "height": 800},
        color_scheme=scheme,
        permissions=["clipboard-read", "clipboard-write"],
    ) as context:
        context.route("**/*", allow_only_the_page)
        page = context.new_page()
        page.on("console", lambda message: faults.append(f"console: {message.text}"))
        page.on("pageerror", lambda error: faults.append(f"script error: {error}"))
        page.goto(path.as_uri())
        if screenshots:
            page.screenshot(path=screenshots / f"{path.parent.name}-{width}.png", full_page=True)
        faults.extend(copy_faults(page))
        faults.extend(hover_faults(page))
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        faults.extend(page.evaluate(LAYOUT_FAULTS)[:3])
        if scheme == "light":
            for other in OTHER_WIDTHS:
                page.set_viewport_size({"width": other, "height": 800})
                faults.extend(f"resized to {other}: {fault}" for fault in page.evaluate(LAYOUT_FAULTS)[:3])
            faults.extend(printing_faults(page))
    return faults


def faults_without_scripts(browser: Browser, path: Path) -> Iterator[str]:
    texts = []
    for enabled in (True, False):
        with browser.new_context(java_script_enabled=enabled) as context:
            page = context.new_page()
            page.goto(path.as_uri())
            texts.append(page.inner_text("main").replace("Copy", "").split())
            if not enabled and page.locator("button:visible").count():
                yield "a button that needs JavaScript shows without it"
    if texts[0] != texts[1]:
        yield "the page says something else without JavaScript"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screenshots", type=Path)
    parser.add_argument("pages", type=Path, nargs="+")
    arguments = parser.parse_args()
    chromium = shutil.which("chromium")
    if chromium is None:
        sys.exit("chromium is not on PATH")

    faults: list[str] = []
    with sync_playwright() as playwright:
        # Chromium's sandbox cannot run as root; Playwright then passes --no-sandbox.
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS, chromium_sandbox=os.geteuid() != 0)
        for path in (page.resolve() for page in arguments.pages):
            for width, scheme in VIEWS:
                found = faults_in_view(browser, path, width, scheme, arguments.screenshots)
                faults.extend(f"{path} at {width}: {fault}" for fault in found)
            faults.extend(f"{path}: {fault}" for fault in faults_without_scripts(browser, path))
        browser.close()
    print("\n".join(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
