"""Look at the built site in Chromium, on a phone and on a desktop: `python tests/check_site.py [FOLDER]`."""

import re
import shutil
import sys
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote, urldefrag, urljoin, urlparse

from bs4 import BeautifulSoup
from playwright.sync_api import sync_playwright

PHONE = {"width": 390, "height": 800}
DESKTOP = {"width": 1366, "height": 800}
# What a reader types, and where the first result must lead.
SEARCHES = {
    "install": "#install",
    "class_fraction": ".class_fraction",
    "find_replicates": "#compare.find_replicates",
    "read_table": "#read_table",
    "AutoForestRegressor": "#AutoForestRegressor",
}
UNREADABLE = re.compile(r"\(\s*\*args, \*\*kwargs\s*\)|numpy\._typing")


def faults_of_markup(site, names):
    "Broken links, repeated anchors, pictures without words, unreadable signatures and pages of no stated origin."
    pages = {name: BeautifulSoup((site / name).read_text("utf-8"), "html.parser") for name in names}
    anchors = {name: Counter(tag["id"] for tag in page.select("[id]")) for name, page in pages.items()}
    for name, page in pages.items():
        for tag in page.select("a[href], img[src], script[src], link[href]"):
            address = tag.get("href", tag.get("src"))
            if urlparse(address).scheme:
                if tag.name != "a" and not address.startswith("data:"):
                    yield f"{name} fetches {address}"
                continue
            path, anchor = urldefrag(unquote(urljoin(f"/{name}", address)))
            path = path.removeprefix("/")
            if not (site / path).exists() or (anchor and anchor not in anchors.get(path, ())):
                yield f"{name} has a broken link to {address}"
        yield from (f"{name} repeats the anchor {anchor}" for anchor, n in anchors[name].items() if n > 1)
        yield from (f"{name} has a picture without alt text" for tag in page.select("main img") if not tag.get("alt"))
        if any(UNREADABLE.search(tag.get_text()) for tag in page.select("section.entry > .code-copy-outer-scaffold")):
            yield f"{name} has an unreadable signature"
        if name != "index.html" and not page.select(".origin"):
            yield f"{name} does not name its notebook"


def faults_of_layout(tab, name):
    "No page scrolls sideways. A table may, if it says so, but only on a phone and not on the front page."
    tab.goto(name)
    for screen in (DESKTOP, PHONE):
        tab.set_viewport_size(screen)
        tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        if tab.evaluate("document.documentElement.scrollWidth") > screen["width"]:
            yield f"{name} is wider than {screen['width']} px"
        if tab.locator(".scrolls").count() and (screen is DESKTOP or name == "index.html"):
            yield f"{name} hides columns at {screen['width']} px"


def faults_of_search(tab):
    "The first result is the definition, and it lands in view, below the top bar."
    for screen in (DESKTOP, PHONE):
        tab.set_viewport_size(screen)
        for words, ending in SEARCHES.items():
            tab.goto("reference.html")
            tab.locator("#quarto-search button").first.click()
            tab.locator(".aa-Input").fill(words)
            tab.locator(".search-result-link").first.click()
            tab.wait_for_url(lambda url: "reference.html" not in url)
            tab.wait_for_timeout(1000)  # The page scrolls, and the bar slides.
            if not tab.url.endswith(ending):
                yield f"A search for {words} leads to {tab.url}"
                continue
            top = tab.locator(".parameter:target, :target > :is(h2, h3)").first.bounding_box()["y"]
            bar = tab.locator("#quarto-header").bounding_box()
            if not max(0, bar["y"] + bar["height"]) <= top < screen["height"]:
                yield f"A search for {words} lands out of view at {screen['width']} px"


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def faults(site, names):
    yield from faults_of_markup(site, names)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            tab = browser.new_page(base_url=f"http://127.0.0.1:{server.server_port}/")
            yield from faults_of_search(tab)
            for name in names:
                yield from faults_of_layout(tab, name)
        server.shutdown()


if __name__ == "__main__":
    site = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "_docs")
    names = sorted(path.relative_to(site).as_posix() for path in site.rglob("*.html"))
    if "index.html" not in names:
        sys.exit(f"There is no site in {site}. Build it with nbdev-docs.")
    n_faults = 0
    for fault in faults(site, names):
        print(fault, flush=True)
        n_faults += 1
    print(f"{len(names)} pages, {n_faults} faults")
    sys.exit(n_faults > 0)
