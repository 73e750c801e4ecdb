"""`make test-versions`: runs tests with the oldest versions that pyproject.toml allows, and with the newest."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
TOOLS = ["httpx", "hypothesis", "pytest", "pytest-xdist", "scikit-learn"]
TESTS = ["tests/framework/test_server.py", "tests/framework/test_cli.py", "tests/plugins/formats/test_files.py"]
"""The first exports every head."""


def try_end(end):
    programs = ROOT / "build" / end / "bin"
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    if end == "oldest":  # with the last fix of that release
        wanted = [re.sub(r">=([\d.]+)", lambda bound: f"=={bound[1]}.*", requirement) for requirement in wanted]
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    install = [programs / "pip", "install", "--quiet", "--no-compile", "--upgrade"]
    subprocess.run([*install, *wanted, *TOOLS, "-e", ROOT], check=True)
    return subprocess.run([programs / "pytest", "-q", "--tb=short", *TESTS], cwd=ROOT).returncode


if __name__ == "__main__":
    sys.exit(max(map(try_end, sys.argv[1:] or ["oldest", "newest"])))
