"""The server's page, in Chromium. Each test leaves a screenshot in its temporary folder."""

import re
import subprocess
import sys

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
        ("forecast", [SERIES], "div:has(> svg > polygon)", ["wave", "trend", "constant"]),
    ],
)
def test_the_page_shows_each_kind_of_answer(tmp_path, exported, page, head, typed, selector, shown):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with toys.serving(exported(head)[1]) as (_, address):
        page.goto(address)
        for number, text in enumerate(typed):
            page.locator("textarea").nth(number).fill(text)
        page.click("#predict")
        expect(page.locator(f"#answer {selector}")).to_contain_text(shown)
        page.screenshot(path=tmp_path / "page.png", full_page=True)
    assert page.locator("img").count() == 0 and all(url.startswith(address) for url in requested)
    if head in ("tag", "qa"):
        assert page.text_content("#answer") == "苹果" * (head == "qa") + typed[-1]


def send(page, text):
    page.locator("textarea").fill(text)
    page.focus("#predict")
    page.keyboard.press("Enter")
    return page.locator("#answer")


def test_the_page_offers_a_sample_and_snippets_hints_and_says_when_the_server_is_gone(classifier_file, page):
    with toys.serving(classifier_file) as (_, address):
        page.goto(address)
        expect(page.locator("textarea")).not_to_be_empty()
        expect(send(page, " ")).to_have_text("Type the text first.")
        expect(send(page, "blorf wug")).to_contain_text("may know none of these words")
        expect(send(page, "great'; echo $(id) \"\\ null")).not_to_contain_text("may know none")
        expect(page.locator("#predict")).to_be_focused()
        programs = {
            "curl": ["bash", "-c"],
            "Python": [sys.executable, "-c"],
            "JavaScript": ["node", "--input-type=module", "-e"],
        }
        for language, program in programs.items():
            printed = subprocess.check_output([*program, page.text_content(f"[data-language={language}]")], text=True)
            assert re.search(r"label\W+pos", printed) and "uid=" not in printed
    expect(send(page, "dull")).to_have_text("The server did not answer. Is it still running?")
    expect(page.locator("#raw")).to_be_hidden()


def test_the_javascript_snippet_works_from_an_allowed_site(tmp_path, classifier_file, page, site):
    with toys.serving(classifier_file, "--allow-origin", own := site(tmp_path)) as (_, address):
        page.goto(address)
        expect(send(page, "great")).to_contain_text("pos")
        snippet = page.text_content("[data-language=JavaScript]")
        page.goto(own)
        with page.expect_console_message(lambda message: message.type == "log") as logged:
            page.add_script_tag(content=snippet, type="module")
        assert logged.value.args[0].json_value()[0]["label"] == "pos"


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("head", ["forecast"])
def test_a_pasted_table_is_read_as_a_file_and_fits_a_phone(tmp_path, exported, page, head, scheme):
    page.set_viewport_size({"width": 390, "height": 700})
    page.emulate_media(color_scheme=scheme)
    rows = "".join(f"2024-01-{day:02}\t1,200\t{day}\t123,456.7\n" for day in range(1, 31) if day != 9)
    with toys.serving(exported(head)[1]) as (_, address):
        page.goto(address)
        answer = send(page, f"date\twave\ttrend\tconstant\n{rows}")
        expect(answer.locator("table").nth(0)).to_contain_text(re.compile(r"2024-01-311(19|20)\d"))
        expect(answer.locator("table").nth(2)).to_contain_text("123456.7")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.screenshot(path=tmp_path / "page.png", full_page=True)
        expect(send(page, "wave,trend,constant\n1,2,3\n1,2,x")).to_contain_text("The table, line 3")
