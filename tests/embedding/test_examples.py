"""One exported tagger gives the same entities everywhere."""

import os
import shutil
import subprocess
import sys

import httpx
import pandas
import pytest
from playwright.sync_api import expect

import manual
import toys

pytestmark = pytest.mark.embed

TEXTS = ["Ann Lee saw Paris, France.", "", "😀👍🏽 Bob saw Paris.", "𠮷乔布斯在加州创办了苹果公司"]
OLDEST = "1.17.3"


def output(*words, **options):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, encoding="utf-8", **options).stdout.strip()


def as_lines(answers):
    rows = [
        (row, *map(e.get, ("label", "start", "end", "text"))) for row, a in enumerate(answers) for e in a["entities"]
    ]
    return "\n".join("\t".join(map(str, row)) for row in rows)


def in_utf16(lines):
    """The same lines, with the offsets that JavaScript and Java count."""
    rows = [line.split("\t") for line in lines.splitlines()]
    for row in rows:
        row[2:4] = (str(len(TEXTS[int(row[0])][: int(offset)].encode("utf-16-le")) // 2) for offset in row[2:4])
    return "\n".join(map("\t".join, rows))


@pytest.fixture(scope="module")
def tagger(exported):
    return exported("tag")[1]


@pytest.fixture(scope="module")
def expected(tagger):
    lines = as_lines(toys.load(tagger).predict(TEXTS))
    assert "2\tPER\t4\t7\tBob" in lines and "3\tLOC\t5\t7\t加州" in lines
    return lines


@pytest.fixture
def example(tmp_path):
    return lambda name: shutil.copytree(toys.ROOT / "examples" / name, tmp_path / name)


def test_http(tagger, expected):
    with toys.serving(tagger) as (_, address):
        assert as_lines(httpx.post(f"{address}/predict", json={"inputs": TEXTS}).json()["outputs"]) == expected


def test_python(example, tagger, expected):
    assert output(sys.executable, example("python") / "entities.py", tagger, *TEXTS) == expected


def test_node(installed, tagger, expected):
    assert output("node", installed("node") / "entities.js", tagger, *TEXTS) == in_utf16(expected)


@pytest.mark.parametrize("language", ["python", "node"])
def test_a_chat_model_answers_with_no_warning(example, installed, generator, language):
    _, file = generator("llama", "model.onnx")
    words = (
        ("node", installed("node") / "chat.js")
        if language == "node"
        else (sys.executable, example(language) / "chat.py")
    )
    [answer] = toys.load(file).predict(["Où est 北京?"], max_length=64)
    result = subprocess.run([*words, file, "Où est 北京?"], capture_output=True)
    assert answer["text"] and (result.stdout.decode(), result.stderr) == (answer["text"] + "\n", b"")


def test_a_generators_settings_are_optional_in_a_bare_session_of_node(installed, exported):
    """Inputs of ONNX's optional type would fail here: onnxruntime's JavaScript demands them all."""
    code = """
        const { InferenceSession, Tensor } = await import("onnxruntime-node");
        const session = await InferenceSession.create(process.argv[1], { logSeverityLevel: 3 });
        console.log((await session.run({ text: new Tensor("string", ["one two"], [1]) })).pieces.data.join(""));
    """
    _, file = exported("lm")
    [answer] = toys.load(file).predict(["one two"])
    assert output("node", "--input-type=module", "-e", code, file, cwd=installed("node")) == answer["text"].strip()


def java(name, file, lines):
    assert "CLASSPATH" in os.environ, "Set CLASSPATH to the jars of onnxruntime and org.json."
    words = "java", "-Dfile.encoding=UTF-8", toys.ROOT / "examples" / "java" / name, file
    result = subprocess.run(words, input="\n".join(lines), capture_output=True, encoding="utf-8")
    assert result.returncode == 0 and "onnxruntime" not in result.stderr, result.stderr
    return result.stdout


def test_java(without_strings, expected):
    assert java("Entities.java", without_strings("tag"), TEXTS).strip() == in_utf16(expected)


def test_java_changes_a_setting_between_calls(without_strings):
    file, lengths = without_strings("lm"), (1, 3)
    texts = [toys.load(file).predict(["😀 one"], max_length=length)[0]["text"] for length in lengths]
    assert texts[0] != texts[1]
    assert java("Chat.java", file, [f"{length} 😀 one" for length in lengths]) == "\n".join(texts) + "\n"


def test_ray_scores_a_parquet_data_set(tmp_path, example, classifier_file):
    texts = [text for text, _ in toys.reviews()]
    pandas.DataFrame({"id": range(len(texts)), "text": texts}).to_parquet(tmp_path / "texts.parquet")
    script, local = example("python") / "score_with_ray.py", {"RAY_ADDRESS": "local", "RAY_USAGE_STATS_ENABLED": "0"}
    words = sys.executable, script, classifier_file, tmp_path / "texts.parquet", tmp_path / "scored"
    output(*words, env=os.environ | local, timeout=600)
    scored = pandas.read_parquet(tmp_path / "scored").sort_values("id")
    assert list(scored["predicted_label"]) == [answer["label"] for answer in toys.load(classifier_file).predict(texts)]


def test_vite(tmp_path, installed, tagger, page, site):
    output("npm", "run", "build", "--", "--outDir", tmp_path / "dist", cwd=installed("vite"))
    shutil.copy(tagger, tmp_path / "dist" / "ner.onnx")
    page.goto(site(tmp_path / "dist"))
    expect(page.locator("mark")).to_have_text(["Ann Lee", "Paris"], timeout=60_000)
    assert page.text_content("body").strip() == "😀 Ann Lee saw Paris."


@pytest.fixture(scope="module")
def bundled(once, installed):
    """The example `browser`, with its runtime.js."""
    once("browser-built", lambda _: output("npm", "run", "build", cwd=installed("browser")))
    return installed("browser")


def test_the_manuals_page_finds_entities(tmp_path, bundled, tagger, page, site):
    blocks = manual.BLOCK.findall((toys.ROOT / "docs" / "entities.md").read_text("utf-8"))
    [(name, _, code)] = [block for block in blocks if block[1] == "html"]
    (tmp_path / name).write_text(code, "utf-8")
    shutil.copy(bundled / "runtime.js", tmp_path)
    shutil.copy(tagger, tmp_path / "requests.onnx")
    page.goto(site(tmp_path))
    page.fill("input", "😀 Ann Lee saw Paris.", timeout=60_000)
    expect(page.locator("mark")).to_have_text(["Ann Lee", "Paris"], timeout=60_000)


def test_browser(bundled, tagger, classifier_file, page):
    page.context.set_offline(True)
    page.goto((bundled / "index.html").as_uri())
    page.set_input_files("input", tagger)
    page.fill("textarea", text := " <img src=x> ".join(TEXTS))
    [answer] = toys.load(tagger).predict([text])
    expect(page.locator("mark")).to_have_text([entity["text"] for entity in answer["entities"]])
    assert answer["entities"] and page.text_content("pre") == text

    page.goto((bundled / "classify.html").as_uri())
    page.set_input_files("input", classifier_file)
    page.fill("textarea", "great")
    [answer] = toys.load(classifier_file).predict(["great"])
    expect(page.locator("output")).to_have_text(f"{answer['label']} ({answer['score']:.0%})")


def test_cpp(example, tagger, expected):
    assert "ORT" in os.environ, "Set ORT to a folder that holds onnxruntime's include and lib."
    output("make", cwd=(folder := example("cpp")))
    assert output(folder / "entities", tagger, *TEXTS) == expected


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="the oldest onnxruntime has no wheel for this Python")
def test_the_oldest_onnxruntime_runs_every_head(tmp_path, exported):
    output(sys.executable, "-m", "pip", "install", "-q", "--target", tmp_path, f"onnxruntime=={OLDEST}", "numpy<2")
    old = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert output(sys.executable, "-c", "import onnxruntime; print(onnxruntime.__version__)", env=old) == OLDEST
    for head in toys.SPECS:
        file, inputs = exported(head)[1], toys.inputs_for(head)
        given = toys.write_jsonl(tmp_path / "inputs.jsonl", inputs)
        words = "predict", file, "--file", given, "--json", "--device", "cpu"
        (tmp_path / "answers.jsonl").write_text(output(sys.executable, "-m", "seqfw", *words, env=old), "utf-8")
        toys.assert_same_answers(toys.read_jsonl(tmp_path / "answers.jsonl"), toys.load(file).predict(inputs))
