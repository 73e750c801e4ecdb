"""Runs what a page of the manual shows.

Every ```sh block is run. A block of another language that follows a line ending in `NAME`: is first saved under that
name. Blocks marked ```console need a network or a large data set, or never end, and are not run.
"""

import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?:`([\w./-]+\.\w+)`:\n\n)?^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def follow(page, folder, environment):
    """Returns what the commands printed."""
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("node_modules"))
    printed = ""
    for name, language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "sh":
            options = {"cwd": folder, "env": environment, "capture_output": True, "encoding": "utf-8"}
            result = subprocess.run(["bash", "-euo", "pipefail", "-c", code], **options)
            assert result.returncode == 0, f"{code}\n{result.stdout}\n{result.stderr}"
            printed += result.stdout
        elif name and language != "console":
            (folder / name).write_text(code, "utf-8")
    return printed
