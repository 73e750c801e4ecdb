"""One exported tagger gives the same entities everywhere."""

import os
import shutil
import subprocess
import sys

import httpx
import pandas
import pytest
from playwright.sync_api import expect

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


def test_node(example, tagger, expected):
    output("npm", "install", cwd=(folder := example("node")))
    assert output("node", folder / "entities.js", tagger, *TEXTS) == expected


@pytest.mark.parametrize("language", ["python", "node"])
def test_a_chat_model_answers(example, generator, language):
    folder, (_, file) = example(language), generator("llama", "model.onnx")
    if language == "node":
        output("npm", "install", cwd=folder)
    words = ("node", folder / "chat.js") if language == "node" else (sys.executable, folder / "chat.py")
    [answer] = toys.load(file).predict(["Où est 北京?"], **({"max_length": 64} if language == "python" else {}))
    assert answer["text"] and subprocess.check_output([*words, file, "Où est 北京?"]).decode() == answer["text"] + "\n"


def test_ray_scores_a_parquet_data_set(tmp_path, example, classifier_file):
    texts = [text for text, _ in toys.reviews()]
    pandas.DataFrame({"id": range(len(texts)), "text": texts}).to_parquet(tmp_path / "texts.parquet")
    script, local = example("python") / "score_with_ray.py", {"RAY_ADDRESS": "local", "RAY_USAGE_STATS_ENABLED": "0"}
    words = sys.executable, script, classifier_file, tmp_path / "texts.parquet", tmp_path / "scored"
    output(*words, env=os.environ | local, timeout=600)
    scored = pandas.read_parquet(tmp_path / "scored").sort_values("id")
    assert list(scored["predicted_label"]) == [answer["label"] for answer in toys.load(classifier_file).predict(texts)]


def test_browser(example, tagger, expected, classifier_file, page):
    output("npm", "install", "--ignore-scripts", cwd=(folder := example("browser")))
    output("npm", "run", "build", cwd=folder)
    page.context.set_offline(True)
    page.goto((folder / "index.html").as_uri())
    page.set_input_files("input", tagger)
    page.fill("textarea", "\n".join(TEXTS))
    expect(page.locator("pre")).not_to_be_empty()
    assert page.text_content("pre") == expected

    page.goto((folder / "classify.html").as_uri())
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
