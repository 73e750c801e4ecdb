"""Makes the package `seqfw_runtime` of seqfw's own modules. Under that name, the two share no installed file."""

import re
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_FOLDERS = ("commands", "migrations", "data", "registry", "runtime", "serving", "spec", "system", "tasks")
_MODULES = ("errors", "options", "plugin", "cli/answers", "cli/group", "cli/predict", "cli/serve")
_IMPORT = re.compile(r'(^\s*from |import_module\(")seqfw(?:_plugins)?\b', re.MULTILINE)


class SharedModules(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root).parent
        framework, plugins = root / "framework" / "seqfw", root / "plugins" / "seqfw_plugins"
        shared = [(framework, path) for folder in _FOLDERS for path in (framework / folder).rglob("*")]
        shared += [(framework, framework / f"{name}.py") for name in _MODULES]
        shared += [(plugins, path) for path in (plugins / "tables").iterdir()]
        self._scratch = tempfile.TemporaryDirectory()
        for number, (home, path) in enumerate(shared):
            if path.suffix in (".py", ".html", ".js", ".css"):
                renamed = Path(self._scratch.name, str(number))
                renamed.write_text(_IMPORT.sub(r"\1seqfw_runtime", path.read_text("utf-8")), "utf-8")
                build_data["force_include"][str(renamed)] = f"seqfw_runtime/{path.relative_to(home).as_posix()}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
