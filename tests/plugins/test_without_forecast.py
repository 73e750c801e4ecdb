"""A task is one folder and one entry point. Without those of forecasting, all else works."""

import subprocess
import sys

import toys

WITHOUT_FORECAST = """
import importlib, importlib.metadata, pkgutil, sys

installed = importlib.metadata.entry_points
importlib.metadata.entry_points = lambda **select: [
    point for point in installed(**select) if point.value != "seqfw_plugins.forecast"
]
sys.modules["seqfw_plugins.forecast"] = None  # importing it now fails

import seqfw, seqfw_onnx, seqfw_plugins
from seqfw.registry import Registry
from seqfw.spec import load_spec

model = seqfw.load(sys.argv[1], device="cpu", threads=1)
rows = [[float(row)] * len(model.description.inputs[0].columns) for row in range(60)]
assert model.predict([rows])[0]["forecast"]

def import_all(package):
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if found.name not in ("seqfw.__main__", "seqfw_plugins.forecast"):
            module = importlib.import_module(found.name)
            if found.ispkg:
                import_all(module)

for package in (seqfw, seqfw_onnx, seqfw_plugins):
    import_all(package)
registry = Registry()
assert not registry.problems and not registry.claims("head", "forecast")
for entry in registry.entries():
    assert load_spec(entry.name, {}, registry) if entry.kind == "recipe" else entry.load()
"""


def test_all_else_loads_and_a_forecaster_s_file_still_predicts():
    file = toys.ROOT / "tests" / "release" / "format2" / "forecast.onnx"
    subprocess.run([sys.executable, "-c", WITHOUT_FORECAST, file], check=True)


def test_nothing_else_names_its_modules():
    """Not even an import inside a function, or a registration."""
    own = toys.ROOT / "plugins" / "seqfw_plugins" / "forecast"
    sources = [path for top in ("framework", "plugins", "exporters") for path in (toys.ROOT / top).rglob("*.py")]
    others = {path: path.read_text("utf-8") for path in sources if not path.is_relative_to(own)}
    spellings = ("seqfw_plugins.forecast", "seqfw_plugins import forecast", "..forecast")
    assert others and not [path for path, text in others.items() if any(name in text for name in spellings)]
