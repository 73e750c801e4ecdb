"""One set of cases, which the runtimes for Python and for JavaScript both pass: in Node, a page and a worker."""

import json
import re
import shutil
import subprocess
from itertools import accumulate
from pathlib import Path

import onnx
import pytest
from onnxruntime.datasets import get_example

import seqfw
import toys

pytestmark = pytest.mark.embed

STORED = toys.ROOT / "tests" / "release"
TEXTS = [
    *toys.ODD_TEXTS,
    "😀👍🏽 Bob saw Paris.",
    "𠮷乔布斯在加州",
    "\0Bob\0saw\0\0Paris\0",
    "\ufeffa \U0010ffff <pad> b",
]
LONG = [
    "😀 call Ann Lee 𠮷 " * 1200 + "fly to Paris " * 1200,
    "𠮷乔布斯在加州创办了苹果公司" * 2500,
    "😀" * 17_000 + " Bob saw Paris.",
]
SAMPLED = {"temperature": 2, "seed": 2**40, "top_k": 5, "top_p": 0.9, "repetition_penalty": 1.5, "max_length": 6}
KEYWORD = """
from seqfw.plugin import Registration, hookimpl

@hookimpl
def seqfw_components():
    return [Registration("head", "keyword", "seqfw_extras.keyword:Keyword", "A word")]
"""


def usual_inputs(file):
    inputs = toys.load(file).description.inputs
    if inputs[0].columns:
        gaps = [[[1, None, 7], *toys.waves(40).tolist()]] if inputs[0].gaps else []
        return toys.inputs_for("forecast") * 2 + gaps
    if len(inputs) == 2:
        pairs = [["What has Bob?", f"{text} Bob has 苹果."] for text in TEXTS]
        return [*pairs, {item.name: "😀 Bob has tea." for item in inputs}]
    return [*TEXTS, "1 2 3", "one two", "a goal 雨", "😀 a late goal"]


def write_cases(folder, files):
    """Each case has a file, inputs and settings. One that must be refused has a pattern of its error."""
    cases = []

    def case(file, inputs, error=None, **settings):
        name = f"{len(cases)} {file}"
        cases.append({"name": name, "file": f"{file}.onnx", "inputs": inputs, "settings": settings, "error": error})

    for name, file in files.items():
        shutil.copy(file, folder / f"{name}.onnx")
        case(name, usual_inputs(file))
    case("classify", [])
    case("classify", [text for text, _ in toys.reviews(150)])
    for name, long in zip(("intent", "tag", "tag-points"), LONG, strict=True):
        case(name, ["😀 ring Bob in Paris", long], redact=True)
    for name in ("lm", "lm-points", "format2-llama"):
        case(name, TEXTS[:5], **SAMPLED)
        case(name, ["one"], max_length=1)

    case("classify", ["great", "a\ud83db"], "Input 2.* lone surrogate at offset 1")
    case("tag-points", ["\ude00"], "lone surrogate at offset 0")
    case("classify", [3], "Input 1: 'text' must be a string")
    case("classify", [None], "Input 1: 'text' must be a string")
    case("classify", [{"txet": "great"}], "has no 'text'. Its keys are: txet")
    case("qa", ["What?"], "needs question and context")
    case("translate", ["😀" * 10_001], "10,001 characters, past the limit data.max_characters = 10,000")
    case("forecast", [[[1, 2]]], "rows of numbers, for: wave, trend, constant")
    case("forecast", [[[1, 2, 3], [1e39, 2, 3]]], "row 2.*finite|finite.*row 2")
    case("forecast", [[[None, None, None]]], "missing")
    case("format1-forecast", [[[1, 2, 3]]], "has 1 rows, and this model needs 12")
    case("classify", ["great"], "no setting 'temperature'", temperature=1)
    case("classify", ["great"], "Only entities can be redacted", redact=True)
    case("lm", ["one"], "no setting 'temprature'", temprature=1)
    case("lm", ["one"], "max_length must be a whole number from 0 to 10,000", max_length=1.5)
    case("lm", ["one"], "max_length must be a whole number from 0 to 10,000", max_length=10_001)
    case("lm", ["one"], "temperature must be a number", temperature="1")
    case("lm", ["one"], "top_p must be a number from 0 to 1", top_p=-0.5)

    whole = files["classify"].read_bytes()
    damaged = {
        "foreign": (Path(get_example("sigmoid.onnx")).read_bytes(), "no seqfw metadata"),
        "page": (b"<!doctype html>", "is not an ONNX file"),
        "empty": (b"", "is empty|is not an ONNX file"),
        "half": (whole[: len(whole) // 2], "cut short|is damaged"),
        "nearly": (whole[:-1], "cut short|is damaged"),
        "later": (described_as(whole, format=99), "has format 99.*Upgrade"),
        "mislabelled": (described_as(whole, inputs=[]), "metadata does not match its graph"),
    }
    for name, (content, error) in damaged.items():
        (folder / f"{name}.onnx").write_bytes(content)
        case(name, ["great"], rf"{name}\.onnx.*({error})")
    (folder / "cases.json").write_text(json.dumps(cases))
    (folder / "python.json").write_text(json.dumps({case["name"]: python_result(folder, case) for case in cases}))


def described_as(content, **changes):
    model = onnx.load_from_string(content)
    [entry] = model.metadata_props
    entry.value = json.dumps(json.loads(entry.value) | changes)
    return model.SerializeToString()


def python_result(folder, case):
    try:
        return {"answers": toys.load(folder / case["file"]).predict(case["inputs"], **case["settings"])}
    except seqfw.SeqfwError as error:
        return {"error": str(error)}


def export_a_plugins_head(folder):
    (plugin := folder / "keyword_plugin.py").write_text(KEYWORD)
    data = toys.write_csv(folder / "train.csv", [("what a late goal", "goal")] * 40, ("text", "keyword"))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(toys.ROOT / "examples" / "plugin")
        run = toys.train(folder, toys.SPECS["embed"] | {"head": "keyword"}, data, plugins=[plugin])
        seqfw.export(run, folder / "model.onnx", plugins=[plugin])


@pytest.fixture(scope="session")
def cases(once, exported, without_strings):
    """A folder with the files, cases.json, and Python's results in python.json."""

    def write(folder):
        files = {head: exported(head)[1] for head in toys.SPECS}
        files |= {f"{head}-points": without_strings(head) for head in ("tag", "lm")}
        files["plugin"] = once("keyword", export_a_plugins_head) / "model.onnx"
        stored = sorted(path for path in STORED.glob("format*/*.onnx") if path.stem != "tag")
        write_cases(folder, files | {f"{path.parent.name}-{path.stem}": path for path in stored})

    return once("cases", write)


@pytest.fixture(scope="session")
def app(once):
    """A project that has installed what `npm pack` gives, with its page built by Vite."""

    def install(folder):
        shutil.copytree(Path(__file__).with_name("cases"), folder, dirs_exist_ok=True)
        packed = run(folder, "npm", "pack", toys.ROOT / "runtime" / "js").stdout.strip()
        run(folder, "npm", "install", "--ignore-scripts", "--no-audit", f"./{packed}")
        run(folder, "npx", "vite", "build")

    return once("npm-app", install)


def run(folder, *words):
    result = subprocess.run(words, cwd=folder, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def in_utf16(answer, text):
    """Python's answer with JavaScript's offsets."""
    units = [0, *accumulate(1 + (character > "\uffff") for character in text)]

    def moved(span):
        if "start" not in span:
            return span
        assert text[span["start"] : span["end"]] == span.get("text", span.get("keyword"))
        return span | {"start": units[span["start"]], "end": units[span["end"]]}

    return moved(answer) | {key: list(map(moved, answer[key])) for key in ("tokens", "entities") if key in answer}


def assert_passes(folder, results, counts_utf16=True):
    python = json.loads((folder / "python.json").read_text())
    for case in json.loads((folder / "cases.json").read_text()):
        print(name := case["name"])
        if case["error"]:
            assert re.search(case["error"], results[name].get("error", "")), results[name]
            continue
        assert "error" not in results[name], results[name]
        for given, actual, expected in zip(
            case["inputs"], results[name]["answers"], python[name]["answers"], strict=True
        ):
            text = given if isinstance(given, str) else [*(given.values() if isinstance(given, dict) else given)][-1]
            toys.assert_same_answers(
                actual, in_utf16(expected, text) if counts_utf16 and isinstance(text, str) else expected
            )


def test_python(cases):
    assert_passes(cases, json.loads((cases / "python.json").read_text()), counts_utf16=False)


def test_node(app, cases):
    result = run(app, "node", "node.js", cases)
    assert_passes(cases, json.loads(result.stdout))
    assert result.stderr == ""


@pytest.mark.parametrize("where", ["page", "worker"])
def test_chromium(tmp_path, app, cases, page, site, where):
    shutil.copytree(app / "dist", tmp_path / "site")
    (tmp_path / "site" / "cases").symlink_to(cases)
    logged = []
    page.on("console", lambda message: logged.append(message.text))
    page.goto(site(tmp_path / "site"))
    assert_passes(cases, json.loads(page.evaluate(f"answerIn.{where}('/cases')")))
    assert [text for text in logged if "404" not in text] == []  # the site has no icon


def test_the_types_take_right_calls_and_refuse_wrong_ones(app):
    run(app, "npx", "tsc", "--noEmit", "--strict", "--module", "nodenext", "--target", "es2022", "types.ts")


def test_every_kind_of_source_loads_and_is_left_as_it_was(app, cases, site):
    code = """
        import assert from "node:assert";
        import { readFileSync } from "node:fs";
        import { pathToFileURL } from "node:url";
        import { load } from "seqfw-runtime";

        const [, path, address, older] = process.argv;
        const bytes = readFileSync(path);
        const expected = await (await load(path)).predict(["one"]);
        const inner = Buffer.concat([Buffer.alloc(3), bytes]).subarray(3);
        const url = `${address}/lm.onnx`;
        const sources = [bytes, inner, new Uint8Array(bytes).buffer, new Blob([bytes]), pathToFileURL(path), url];
        for (const source of [...sources, await fetch(url)]) {
            assert.deepStrictEqual([await (await load(source)).predict("one")], expected);
        }
        assert(bytes.equals(readFileSync(path)));
        await assert.rejects(load(`${address}/missing.onnx`), /missing.onnx.*404/);
        await assert.rejects(load("missing.onnx"), /no such file.*missing.onnx/);
        await assert.rejects(load(), /takes a path/);
        await assert.rejects(load(older), /older tagger.*Export its run again/);
    """
    run(app, "node", "--input-type=module", "-e", code, cases / "lm.onnx", site(cases), STORED / "format2" / "tag.onnx")
