"""The server's page, in Chromium. Each test leaves a screenshot in its temporary folder."""

import re

import pytest
from playwright.sync_api import expect

import toys

pytestmark = pytest.mark.embed

MARKUP = "😀<img src=x onerror=alert(1)> "
SERIES = "\n".join(", ".join(map(str, row)) for row in toys.waves(40))


@pytest.mark.parametrize(
    ("head", "typed", "selector", "shown"),
    [
        ("classify", ["电影很好"], ".bar span", ["pos", "neg"]),
        ("multilabel", ["goal 雨"], "p", ["sport, weather"]),
        ("regress", ["great", "lovely"], "p", [re.compile(r"^(1[5-9]|2[0-4])\d\d\.")]),
        ("tag", ["😀 Bob saw Paris."], "mark", ["Bob", "Paris"]),
        ("translate", ["1 2 3"], "p", ["3 2 1"]),
        ("lm", ["one two"], "p", ["three four"]),
        ("qa", ["What has Bob?", MARKUP + "Ann has tea. Bob has 苹果."], "mark", ["苹果"]),
        ("vectors", ["zzz"], "pre", ["0 0 0"]),
        ("forecast", [SERIES], "div:has(polyline.forecast)", ["wave: ", "trend: 20", "constant: 7"]),
        ("forecast", ["1, 2, x"], ".error", ["not a finite number"]),
    ],
)
def test_the_page_shows_each_kind_of_answer(tmp_path, exported, page, head, typed, selector, shown):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with toys.serving(exported(head)[1]) as (_, address):
        page.goto(address)
        for number, text in enumerate(typed):
            page.locator("textarea").nth(number).fill(text)
        page.click("button")
        expect(page.locator(f"#answer {selector}")).to_contain_text(shown)
        page.screenshot(path=tmp_path / "page.png", full_page=True)
    assert page.locator("img").count() == 0 and all(url.startswith(address) for url in requested)
    if head in ("tag", "qa"):
        assert page.text_content("#answer") == typed[-1]
