"""The README's first example, in an empty environment outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

import manual

pytestmark = pytest.mark.install


def run(*words, **options):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_first_example_runs(tmp_path, source):
    copy, programs = tmp_path / "source", tmp_path / "venv" / "bin"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=manual.ROOT).splitlines():
        if (manual.ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(manual.ROOT / name, copy / name)
    run(sys.executable, "-m", "venv", programs.parent)
    if source == "wheel":
        run(programs / "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, copy)
        [target] = tmp_path.glob("*.whl")
    else:
        for words in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Copy"]):
            run("git", *words, cwd=copy)
        target = f"git+{copy.as_uri()}"
    run(programs / "pip", "install", "--quiet", "--no-compile", "-c", copy / "constraints.txt", target)
    shutil.rmtree(copy)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["PATH"] = f"{programs}{os.pathsep}{os.defpath}"
    printed = manual.follow(manual.ROOT / "README.md", tmp_path, environment)
    assert "pos\t" in printed and "['neg']" in printed
    # The files that are not Python came along too.
    run(programs / "seqfw", "report", "runs/reviews", "-o", "report.html", cwd=tmp_path)
    run(programs / "seqfw", "plugins", "new", "fresh", "--kind", "cell", "-o", "fresh", cwd=tmp_path)
    assert list(programs.parent.glob("lib/*/site-packages/seqfw/serving/page/page.js"))
    shutil.rmtree(programs.parent)
