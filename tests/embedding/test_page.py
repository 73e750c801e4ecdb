"""The server's page, in Chromium. Each test of a view leaves screenshots in its temporary folder."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect

import toys

pytestmark = pytest.mark.embed
expect.set_options(timeout=30_000)

MARKUP = "😀<img src=x onerror=alert(1)> "
SERIES = "\n".join(", ".join(map(str, row)) for row in toys.waves(40))
UNKNOWN = "may know none of these words"


@pytest.fixture(scope="module")
def files(exported, classifier_file, generator, tmp_path_factory):
    """Each head's file under its name, a chat model, and a linear classifier whose name is no part of an address."""
    folder = tmp_path_factory.mktemp("served")
    found = {head: exported(head)[1] for head in toys.SPECS}
    found |= {"chat": generator("llama", "model.onnx")[1], "<b>模型 #1": classifier_file}
    return {name: shutil.copy(file, folder / f"{name}.onnx") for name, file in found.items()}


@pytest.fixture(scope="module")
def address(files):
    with toys.serving(*files.values()) as (_, address):
        yield address


def send(page, *texts):
    for number, text in enumerate(texts):
        page.locator("textarea").nth(number).fill(text)
    page.focus("#predict")
    page.keyboard.press("Enter")
    expect(answer := page.locator("#answer")).to_have_attribute("aria-busy", "false")
    return answer


def assert_fits(page, folder):
    """Neither the page nor a part of it scrolls sideways."""
    for width, scheme in ((390, "dark"), (1280, "light")):
        page.set_viewport_size({"width": width, "height": 700})
        page.emulate_media(color_scheme=scheme)
        too_wide = "parts => parts.filter(part => part.scrollWidth > part.clientWidth).map(part => part.outerHTML)"
        assert page.locator("html, textarea, pre, .scrolls").evaluate_all(too_wide) == []
        page.screenshot(path=folder / f"{width}.png")


def declare(page, change):
    """The page gets the model's description as `change` leaves it."""

    def reply(route):
        change(description := route.fetch().json())
        route.fulfill(json=description)

    page.route("**/model", reply)


@pytest.mark.parametrize(
    ("head", "typed", "captions", "selector", "shown"),
    [
        ("classify", ["电影很好"], ["Label", "Probability of each label"], ".bar span", ["pos", "neg"]),
        ("multilabel", ["goal 雨"], ["Labels", "Probability of each label"], ".result", ["sport, weather"]),
        ("regress", ["great", "lovely"], ["Predicted value"], ".result", [re.compile(r"^(1,[5-9]|2,[0-4])\d\d\.")]),
        ("tag", ["😀 Bob saw Paris."], ["Entities"], "mark", ["Bob", "Paris"]),
        ("translate", ["1 2 3"], ["Generated text"], ".result", ["3 2 1"]),
        ("lm", ["one two"], ["Continuation"], ".result", ["one two three four"]),
        ("qa", ["What has Bob?", MARKUP + "Ann has tea. Bob has 苹果."], ["Answer"], "mark", ["苹果"]),
        ("vectors", ["zzz"], ["Vector"], "pre", ["0 0 0"]),
        ("forecast", [SERIES], ["Forecast, with its 95% interval"], "section:has(path.interval) h3", list(toys.WAVES)),
    ],
)
def test_the_page_shows_each_kind_of_answer(tmp_path, address, page, head, typed, captions, selector, shown):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"{address}/models/{head}/")
    answer = send(page, *typed)
    expect(answer.locator(selector)).to_contain_text(shown)
    expect(answer.locator("h2")).to_have_text(captions)
    assert_fits(page, tmp_path)
    assert page.locator("img, b").count() == 0 and all(url.startswith(address) for url in requested)
    if head in ("tag", "qa"):
        assert page.text_content(".marked") == typed[-1]


@pytest.mark.parametrize("head", ["intent"])
def test_an_intent_shows_its_label_and_slots_together_and_can_be_redacted(tmp_path, address, page, head):
    page.goto(f"{address}/models/{head}/")
    answer = send(page, "ring Bob in Oslo")
    expect(answer.locator("h2")).to_have_text(["Label", "Entities", "Probability of each label"])
    expect(answer.locator(".result")).to_have_text("call")
    expect(answer.locator("tr")).to_contain_text(["Type", "personBob", "cityOslo"])
    assert len(set(answer.locator("mark").evaluate_all("marks => marks.map(mark => mark.style.cssText)"))) == 2
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Space")
    expect(page.locator("#redacted")).to_have_text("ring [person] in [city]")
    expect(page.locator("[data-language=curl]")).to_contain_text('"redact":true')
    assert_fits(page, tmp_path)


@pytest.mark.parametrize("head", ["multilabel"])
def test_the_thresholds_are_those_that_choose_the_labels(address, exported, page, head):
    model = toys.load(exported(head)[0])
    page.goto(f"{address}/models/{head}/")
    answer = send(page, "goal 雨")
    assert sorted(answer.locator(".passes span").all_text_contents()) == ["sport", "weather"]
    for label, threshold in zip(model.labels, model.head.thresholds.tolist(), strict=True):
        expect(answer.locator(".bar", has_text=label)).to_contain_text(f"needs {threshold:.1%}")
    expect(send(page, "the")).to_contain_text("None.")
    assert page.locator("#redact").count() == 0


@pytest.mark.parametrize("head", ["regress"])
def test_a_pair_has_captions_and_is_called_unknown_only_if_it_is(address, page, head):
    page.goto(f"{address}/models/{head}/")
    expect(page.locator("#ask label")).to_contain_text(["Text", "Second text"])
    expect(send(page, "great", " ")).to_have_text("Type the second text first.")
    for known in (["great film", "dull plot"], ["blorf", "the film"], ["电影", "很"]):
        expect(send(page, *known)).not_to_contain_text(UNKNOWN)
    expect(send(page, "blorf wug", "wug 猫")).to_contain_text(UNKNOWN)


@pytest.mark.parametrize("head", ["embed"])
def test_a_vector_is_compared_with_earlier_ones(tmp_path, address, files, page, head):
    page.goto(f"{address}/models/{head}/")
    expect(send(page, first := MARKUP + "great")).to_contain_text("Predict another text")
    bar = send(page, "dull film").locator(".bar")
    expect(bar.locator("span")).to_have_text(first)
    a, b = (answer["vector"] for answer in toys.load(files[head]).predict([first, "dull film"]))
    cosine = np.dot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b))
    assert float(bar.locator("data").text_content()) == pytest.approx(cosine, abs=0.006)
    assert_fits(page, tmp_path)


def test_a_chat_model_replies_with_its_settings_and_says_what_was_cut(tmp_path, address, files, page):
    page.goto(f"{address}/models/chat/")
    page.get_by_label("max_length").fill("3")
    answer = send(page, prompt := "the film was great " * 200)
    [expected] = toys.load(files["chat"]).predict([prompt], max_length=3)
    assert json.loads(page.text_content("#json"))["text"] == expected["text"]
    expect(answer.locator("h2")).to_have_text("Reply")
    expect(answer.locator(".warning")).to_have_text("A length limit cut this answer or its input.")
    assert answer.locator(".given").count() == 0
    assert_fits(page, tmp_path)
    page.get_by_label("max_length").fill("1.5")
    expect(send(page).locator(".error")).to_contain_text("max_length must be a whole number")


def test_a_plugins_views_are_drawn_from_what_it_declares(tmp_path, address, page):
    labels = {f"label {number}": number / 100 for number in range(30)} | {"constructor": 0.4, "x" * 200: 0.5}
    given = {"topics": labels, "words": [{"text": "b", "start": 2, "end": 3, "tag": MARKUP}], "size": None}
    blank = {"input": "text", "caption": "", "thresholds": {}, "descriptions": {}}
    views = [
        blank | {"kind": "bars", "key": "topics", "thresholds": {"label 1": 0}, "descriptions": {"label 29": MARKUP}},
        blank | {"kind": "tokens", "key": "words", "caption": MARKUP},
        blank | {"kind": "numbers", "key": "size"},
    ]
    declare(page, lambda description: description["form"].update(views=views))
    page.route("**/predict", lambda route: route.fulfill(json={"outputs": [given]}))
    page.goto(address)
    answer = send(page, "a b")
    expect(answer.locator("h2")).to_have_text([MARKUP, "Size", "Topics"])
    expect(answer.locator("mark")).to_have_attribute("data-label", MARKUP)
    expect(answer).to_contain_text("The model gave no finite number.")
    expect(answer.locator(".bar span").first).to_have_text("label 1")
    expect(answer.locator(".description")).to_have_text(MARKUP)
    expect(answer.locator("summary")).to_have_text("24 more")
    assert_fits(page, tmp_path)
    views.clear()
    page.reload()
    assert json.loads(send(page, "a b").locator("pre").text_content()) == given and page.locator("img").count() == 0


@pytest.mark.parametrize("head", ["forecast"])
def test_a_pasted_table_is_read_as_a_file_and_has_axes(tmp_path, address, page, head):
    rows = "".join(f"2024-01-{day:02}\t$1,200\t{day}\t123,456.7\n" for day in range(1, 31) if day != 9)
    page.goto(f"{address}/models/{head}/")
    answer = send(page, f"date\twave\ttrend\tconstant\n-\t-\t(kg)\t-\n{rows}")
    expect(answer.locator(".warning")).to_contain_text(["A row of units", "Dates that are skipped"])
    expect(answer.locator("h3")).to_have_text(["wave ($)", "trend (kg)", "constant"])
    expect(answer.locator("table").nth(0)).to_contain_text(re.compile(r"2024-01-311,(19|20)\d"))
    expect(answer.locator("table").nth(2)).to_contain_text("123,456.7")
    expect(answer.locator(".chart").nth(1).locator("text")).to_contain_text(["0", "30", "2024-01-01", "2024-02-01"])
    assert_fits(page, tmp_path)
    expect(send(page, "wave,trend,constant\n1,2,3\n1,2,x").locator(".error")).to_contain_text("The table, line 3")
    expect(page.locator("[data-language=curl]")).to_contain_text("The table, line 3")


@pytest.mark.parametrize("head", ["forecast"])
def test_every_series_is_shown_and_copied(tmp_path, address, page, head):
    names = [f"<img>{number}" for number in range(14)]
    rows = "".join(f"{name},2024-03-01 {hour:02}:00,4321,{hour},7\n" for name in names for hour in range(20))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{address}/models/{head}/")
    page.locator("textarea").fill(f"store,time,wave,trend,constant\n{rows}")
    page.get_by_role("button", name="Copy").click()
    page.wait_for_function("() => getSelection().toString()")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert [item["series"][-1] for item in json.loads(copied.split("'")[3])["inputs"]] == [[4321, 19, 7]] * 14
    answer = send(page)
    expect(answer.locator("h2")).to_contain_text([f"{name}: Forecast" for name in names])
    expect(answer.locator("table").last).to_contain_text("2024-03-01 21:00:00")
    assert_fits(page, tmp_path)


def test_models_are_named_listed_and_switched(tmp_path, address, files, page):
    page.goto(f"{address}/models/chats/")
    expect(page.locator("#problem")).to_contain_text("There is no model 'chats'.")
    expect(page.locator("nav a")).to_contain_text(list(files))
    expect(page.locator("#ask")).to_be_hidden()
    assert_fits(page, tmp_path)
    page.locator("nav a").last.press("Enter")
    expect(page.locator("h1")).to_have_text("<b>模型 #1")
    expect(page.locator("[aria-current=page]")).to_contain_text("<b>模型 #1")
    expect(send(page, "great").locator(".result")).to_have_text("pos")
    page.click("nav a[data-name=chat]")
    expect(page.locator("h1")).to_have_text("chat")
    expect(page.locator("#answer")).to_be_empty()
    expect(page.locator("[data-language=curl]")).to_contain_text("/models/chat/predict")
    page.go_back()
    expect(page.locator("textarea")).to_have_value("great")


def test_the_input_outlives_a_reload_in_its_tab_alone(address, page):
    page.goto(f"{address}/models/chat/")
    sample = page.locator("textarea").input_value()
    page.locator("textarea").fill(MARKUP)
    page.get_by_label("max_length").fill("2")
    page.reload()
    expect(page.locator("textarea")).to_have_value(MARKUP)
    expect(page.get_by_label("max_length")).to_have_value("2")
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator("textarea")).to_have_value(sample)


def test_a_wrong_key_stays_and_the_right_one_is_not_stored(tmp_path, files, page):
    with toys.serving(files["classify"], files["chat"], SEQFW_API_KEY="s3cret") as (_, address):
        page.goto(f"{address}/models/unknown/")
        expect(key := page.locator("#key")).to_be_focused()
        expect(page.locator("#refused")).to_be_hidden()
        for wrong in ("s3cre", "密钥"):
            key.fill(wrong)
            key.press("Enter")
            expect(page.locator("#refused")).to_contain_text("The server refused this key.")
            expect(key).to_have_value(wrong)
        assert_fits(page, tmp_path)
        key.fill("s3cret")
        key.press("Enter")
        page.click("nav a[data-name=classify]")
        expect(send(page, "great").locator(".result")).to_have_text("pos")
        expect(key).to_be_hidden()
        assert "$SEQFW_API_KEY" in page.text_content("[data-language=curl]")
        assert "s3cret" not in page.content() + page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_a_slow_request_can_be_stopped_and_a_failure_is_said(address, page):
    page.goto(address)
    page.route("**/predict", lambda route: None, times=1)
    page.locator("textarea").press("Control+Enter")
    with page.expect_event("requestfailed"):
        page.get_by_role("button", name="Stop").press("Enter")
    expect(page.locator("#answer")).to_have_text("Stopped.")
    expect(page.locator("#predict")).to_be_focused()
    page.route("**/predict", lambda route: route.fulfill(status=503, json={"detail": "The queue is full."}))
    expect(send(page).locator(".error")).to_have_text("The queue is full.")
    page.route("**/model", lambda route: route.abort())
    page.reload()
    expect(page.locator("#problem")).to_have_text("The server did not answer. Is it still running?")


def test_the_page_offers_a_sample_and_snippets_hints_and_says_when_the_server_is_gone(classifier_file, page):
    with toys.serving(classifier_file, "--max-bytes", 2000) as (_, address):
        page.goto(address)
        expect(page.locator("textarea")).not_to_be_empty()
        expect(page.locator("nav")).to_be_hidden()
        expect(send(page, " ")).to_have_text("Type the text first.")
        expect(send(page, "great " * 400).locator(".error")).to_contain_text("--max-bytes")
        expect(send(page, "blorf wug")).to_contain_text(UNKNOWN)
        expect(send(page, "great awful")).not_to_contain_text(UNKNOWN)
        expect(send(page, "great'; echo $(id) \"\\ null")).not_to_contain_text(UNKNOWN)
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
