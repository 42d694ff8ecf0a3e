"""The pages of `vidmix reproduce`, in a web browser."""

import re
from pathlib import Path

import nbformat

from vidmixlib.course.pages import Site

ROOT = Path(__file__).parents[2]


def test_every_link_leads_somewhere_and_subscripts_hang_below_the_line(open_page, tmp_path):
    chosen = [next(ROOT.glob(f"notebooks/{number}*.ipynb")) for number in ("00", "05")]
    site = Site(tmp_path, chosen)
    for path in chosen:
        site.add(path, nbformat.read(path, 4))
    tab = open_page(tmp_path / f"{chosen[1].stem}.html")
    assert tab.page.evaluate("document.fonts.load('1em maths').then(fonts => fonts.length)") == 1
    drops = tab.page.locator("msub:has(> mi + mi):visible").evaluate_all(
        """all => all.map(({children}) => [...children].map(part => part.getBoundingClientRect().bottom))
            .map(([base, script]) => script - base)"""
    )
    assert drops and sorted(drops)[len(drops) // 2] > 2

    pages = {path.name: path.read_text("utf-8") for path in tmp_path.glob("*.html")}
    links = {link for text in pages.values() for link in re.findall(r'<a href="([^":#]+)#?([^"]*)"', text)}
    links = {(page, anchor) for page, anchor in links if page not in ("index.html", "http", "https")}
    assert {f"{chosen[1].stem}.html", "manual_browser.html"} <= {page for page, _ in links}
    for page, anchor in links:
        assert page in pages and (not anchor or f'id="{anchor}"' in pages[page]), (page, anchor)
