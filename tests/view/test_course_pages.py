"""The book, in a web browser."""

import re
from pathlib import Path

import pytest

from vidmixlib.course import book

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    chosen = [next(ROOT.glob(f"notebooks/{number}_*.ipynb")) for number in ("00", "05")]
    book.build({path: path for path in chosen}, folder)
    return folder


def test_every_link_leads_somewhere_and_nothing_comes_from_a_network(site):
    pages = {path.name: path.read_text("utf-8") for path in site.glob("*.html")}
    links = {
        (page or name, anchor)
        for name, text in pages.items()
        for page, anchor in re.findall(r'<a [^>]*href="([^":#]*)(?:#([^"]*))?"', text)
    }
    assert {("05_kl_experiments.html", ""), ("manual_mixtures.html", "bounds")} <= links
    for page, anchor in links:
        assert (site / page).is_file() and (not anchor or f'id="{anchor}"' in pages[page]), (page, anchor)
    assert not any(re.search(r'(src|<link [^>]*href)="https?:', text) for text in pages.values())


def test_subscripts_hang_below_the_line_solutions_are_hidden_and_search_finds(open_page, site):
    page = open_page(site / "05_kl_experiments.html").page
    assert page.evaluate("document.fonts.load('1em maths').then(fonts => fonts.length)") == 1
    # Engines give a letter different boxes, but an empty space lies exactly on its baseline.
    drops = page.locator("msub:has(> mi + mi):visible").evaluate_all(
        """all => all.map(({children}) => [...children].map(part => {
            const make = name => document.createElementNS(part.namespaceURI, name);
            const [row, space] = [make("mrow"), make("mspace")];
            part.replaceWith(row);
            row.append(part, space);
            return space;
        }).map(space => space.getBoundingClientRect().bottom)).map(([base, script]) => script - base)"""
    )
    assert drops and sorted(drops)[len(drops) // 2] > 2

    solution = page.locator("details").first
    assert not solution.locator("pre").is_visible()
    solution.locator("summary").click()
    assert solution.locator("pre").is_visible()

    page.goto(f"{(site / 'search.html').as_uri()}?q=unscented")
    page.locator("#search-results a[href^='05_kl_experiments.html']").first.wait_for()
