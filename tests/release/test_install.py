"""Each distribution does its main job, in an empty environment outside the checkout."""

import json
import os
import shutil
import subprocess
import sys

import httpx
import pytest

import manual
import toys

pytestmark = pytest.mark.install


def run(*words, **options):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def sources(once):
    """For each distribution, what pip is given: its wheel, and its git URL."""

    def copy_and_build(folder):
        for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=manual.ROOT).splitlines():
            if (manual.ROOT / name).is_file():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(manual.ROOT / name, folder / name)
        for words in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Copy"]):
            run("git", *words, cwd=folder)
        run(
            sys.executable,
            "-m",
            "pip",
            "wheel",
            "--quiet",
            "--no-deps",
            "--wheel-dir",
            "dist",
            ".",
            "./runtime",
            cwd=folder,
        )

    folder = once("sources", copy_and_build)
    return {
        "seqfw": [next(folder.glob("dist/seqfw-*.whl")), f"git+{folder.as_uri()}"],
        "seqfw-runtime": [next(folder.glob("dist/seqfw_runtime-*.whl")), f"git+{folder.as_uri()}#subdirectory=runtime"],
    }


@pytest.fixture
def programs(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    yield tmp_path / "venv" / "bin"
    shutil.rmtree(tmp_path / "venv")


def install(programs, *words):
    run(programs / "pip", "install", "--quiet", "--no-compile", "-c", manual.ROOT / "constraints.txt", *words)


def alone(programs):
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
        "PATH": f"{programs}{os.pathsep}{os.defpath}"
    }


def test_seqfw_runs_the_first_example(tmp_path, sources, programs):
    wheel, url = sources["seqfw"]
    install(programs, wheel)
    printed = manual.follow(manual.ROOT / "README.md", tmp_path, alone(programs))
    assert "billing\t" in printed and "['delivery']" in printed
    # The files that are not Python came along too.
    run(programs / "seqfw", "report", "runs/app", "-o", "report.html", cwd=tmp_path, env=alone(programs))
    run(
        programs / "seqfw",
        "plugins",
        "new",
        "fresh",
        "--kind",
        "cell",
        "-o",
        "fresh",
        cwd=tmp_path,
        env=alone(programs),
    )
    assert list(programs.parent.glob("lib/*/site-packages/seqfw/serving/page/page.js"))

    install(programs, "--force-reinstall", "--no-deps", url, sources["seqfw-runtime"][0])
    assert "billing" in run(
        programs / "seqfw-runtime", "predict", tmp_path / "tickets.onnx", "charged twice", env=alone(programs)
    )
    run(programs / "pip", "uninstall", "--yes", "seqfw-runtime")
    run(
        programs / "seqfw",
        "train",
        "classify",
        "--train",
        "examples/tickets/train.csv",
        "-o",
        "again",
        cwd=tmp_path,
        env=alone(programs),
    )


def test_the_runtime_answers_and_serves_with_no_torch(tmp_path, sources, programs, classifier_file):
    table, expected = toys.write_csv(tmp_path / "a.csv", [("great", "")]), toys.load(classifier_file).predict(["great"])
    options = {"cwd": tmp_path, "env": alone(programs)}
    for source in sources["seqfw-runtime"]:
        run(programs / "pip", "uninstall", "--yes", "seqfw-runtime")
        install(programs, source)
        printed = run(programs / "seqfw-runtime", "predict", classifier_file, "--file", table, "--json", **options)
        toys.assert_same_answers([json.loads(printed)], expected)
    assert not {"torch", "numba", "matplotlib", "seqfw"} & {
        path.name for path in programs.parent.glob("lib/*/site-packages/*")
    }
    code = "import seqfw_runtime, sys; print(seqfw_runtime.load(sys.argv[1]).predict(['great'])[0]['label'])"
    assert run(programs / "python", "-c", code, classifier_file, **options) == "pos\n"
    words = [programs / "seqfw-runtime", "serve", classifier_file, "--port", "0", "--device", "cpu"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, **options) as server:
        try:
            address = server.stderr.readline().split()[-1]
            toys.assert_same_answers(
                httpx.post(f"{address}/predict", json={"inputs": ["great"]}, timeout=60).json()["outputs"], expected
            )
            assert httpx.get(f"{address}/views.js").status_code == 200
        finally:
            server.kill()
