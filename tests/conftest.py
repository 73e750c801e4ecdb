"""Settings for all tests, and the models that they share."""

import gc
import logging
import os
import shutil

import pytest
from filelock import FileLock
from hypothesis import settings

# Before torch loads: toy models are quicker on one thread, and workers must not compete for cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
gc.set_threshold(100_000)  # as the command does
pytest.register_assert_rewrite("toys")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """A task's plugin may be removed. A case is then skipped if it is given that head, or a stored run of it."""
    import toys

    for item in items:
        given = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if missing := toys.MISSING_HEADS & {value.rpartition("/")[2] for value in given if isinstance(value, str)}:
            item.add_marker(pytest.mark.skip(f"The head {min(missing)} is not installed."))


def pytest_collection_finish():
    """pytest gives a handler to each logger that does not propagate. With one, PyTorch logs all that it traces."""
    logging.getLogger("torch.__trace").propagate = True


@pytest.fixture(autouse=True)
def _restore_logging():
    """The CLI configures the logger for its whole process."""
    logger = logging.getLogger("seqfw")
    handlers, level = list(logger.handlers), logger.level
    yield
    logger.handlers = handlers
    logger.setLevel(level)


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """`once(name, make)` gives a folder that `make(folder)` has filled, once for all workers.

    Tests must not change what is in it.
    """
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def once(name, make):
        folder, done = root / f"once-{name}", root / f"once-{name}.done"
        with FileLock(root / f"once-{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                make(folder)
                done.touch()
        return folder

    return once


@pytest.fixture(scope="session")
def classifier_run(once):
    """The recipe `classify`, trained on `toys.reviews()`, which lie beside it in train.csv, and scored on dev.csv."""
    import toys

    def train(folder):
        toys.train(folder, "classify", dev=toys.write_csv(folder / "dev.csv", toys.numbered(toys.reviews(30, seed=7))))

    return once("classifier", train) / "run"


@pytest.fixture(scope="session")
def classifier_file(once, classifier_run):
    """`classifier_run`, exported by the command."""
    import toys

    def export(folder):
        result = toys.command("export", classifier_run, "-o", folder / "模型 1.onnx", "--threads", 1)
        assert result.exit_code == 0, result.stderr

    return once("classifier-file", export) / "模型 1.onnx"


@pytest.fixture(scope="session")
def exported(once):
    """`exported(head)` gives the run and the file of that head's toy model."""
    import seqfw
    import toys

    def exported(head):
        folder = once(head, lambda folder: seqfw.export(toys.trained_for(head, folder), folder / "model.onnx"))
        return folder / "run", folder / "model.onnx"

    return exported


@pytest.fixture(scope="session")
def language_models(once):
    """A folder with forward/run, backward/run and transformer/run."""
    import toys

    def train(folder):
        data = toys.data_for("lm", folder)
        data.write_text(data.read_text() + "".join(f"{text}\n" for text, _ in toys.reviews()), "utf-8")
        kinds = {"forward": {}, "backward": {"head.direction": "backward"}}
        for name, overrides in (kinds | {"transformer": {"head.decoder": toys.TRANSFORMER}}).items():
            toys.train(folder / name, toys.SPECS["lm"], data, overrides | {"train.epochs": 1})

    return once("language-models", train)


@pytest.fixture(scope="session")
def checkpoints(once):
    """A folder with tiny BERT-family checkpoints: plain, and one for each head that can take one."""
    import checkpoints

    return once("checkpoints", checkpoints.write)


@pytest.fixture(scope="session")
def generator(once):
    """A tiny checkpoint of a family of generators, and the run or file that it is imported as."""

    import families
    import seqfw

    def imported(family, name="run"):
        checkpoint = once(family, lambda folder: families.make_generator(folder, family))
        return checkpoint, once(f"{family}-{name}", lambda folder: seqfw.import_model(checkpoint, folder / name)) / name

    return imported
