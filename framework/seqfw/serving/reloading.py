"""Keeps the served models as their files are."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from seqfw.errors import SeqfwError
from seqfw.prediction.file import stamp
from seqfw.prediction.predictor import Predictor
from seqfw.serving.service import log as server_log
from seqfw.system.hardware import release_freed_memory

log = logging.getLogger(__name__)

_SECONDS = 0.25


class ModelFiles:
    """`models` holds each file's model under the file's stem. A request keeps the model that it began with."""

    def __init__(self, paths: Sequence[Path], load: Callable[[Path], Predictor]) -> None:
        self._load, self._loaded = load, {path: stamp(path) for path in paths}
        self._seen = dict(self._loaded)
        self.models = {path.stem: load(path) for path in paths}

    def refresh(self) -> None:
        """A file is loaded once it is the same at two calls, so not while it is being written."""
        for path in self._loaded:
            before, self._seen[path] = self._seen[path], stamp(path)
            if self._loaded[path] == self._seen[path] or before != self._seen[path]:
                continue
            self._loaded[path] = before
            try:
                model = self._load(path)
                model.compute([], {})
            except Exception as error:
                cause = error if isinstance(error, SeqfwError) else f"{path} cannot be run: {error}"
                server_log.error(f"{cause} The model that was loaded before goes on serving.")
                continue
            self.models[path.stem] = model
            log.info(f"{path} has changed, and is loaded.")
            release_freed_memory()

    def watch(self) -> None:
        def again_and_again() -> None:
            while True:
                time.sleep(_SECONDS)
                self.refresh()

        threading.Thread(target=again_and_again, daemon=True).start()
