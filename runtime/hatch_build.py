"""Makes the package `seqfw_runtime` of seqfw's own modules. Under that name, the two share no installed file."""

import re
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_FRAMEWORK = (
    *(
        f"{name}/**/*"
        for name in ("data", "migrations", "prediction", "registry", "serving", "spec", "system", "tasks")
    ),
    *(f"{name}.py" for name in ("errors", "options", "plugin", "resolver")),
    *(f"cli/{name}.py" for name in ("answers", "arguments", "display", "group", "predict", "serve")),
)
_PLUGINS = (
    "formats/*",
    "parts/hosts.py",
    *(f"{task}/__init__.py" for task in ("forecast", "qa", "tag", "translate")),
    "tag/readers/*",
    "translate/readers/*",
    "qa/squad.py",
    "forecast/reader.py",
    "forecast/series/*",
)
"""The readers. Their plugins are the entry points in pyproject.toml."""
_FOR_TRAINING = ("word_vectors.py",)
_PACKAGE = re.compile(r'(^\s*from |import_module\(")seqfw(?:_plugins)?\b|(")seqfw_plugins(?=\.)', re.MULTILINE)


class SharedModules(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root).parent
        homes = {root / "framework" / "seqfw": _FRAMEWORK, root / "plugins" / "seqfw_plugins": _PLUGINS}
        shared = [(home, path) for home, patterns in homes.items() for name in patterns for path in home.glob(name)]
        self._scratch = tempfile.TemporaryDirectory()
        for number, (home, path) in enumerate(shared):
            if path.suffix in (".py", ".html", ".js", ".css") and path.name not in _FOR_TRAINING:
                renamed = Path(self._scratch.name, str(number))
                renamed.write_text(_PACKAGE.sub(r"\1\2seqfw_runtime", path.read_text("utf-8")), "utf-8")
                build_data["force_include"][str(renamed)] = f"seqfw_runtime/{path.relative_to(home).as_posix()}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
