"""What the default students share that start from their teacher's checkpoint."""

import logging
from pathlib import Path
from typing import Any

from seqfw.tasks import Description

log = logging.getLogger("seqfw.distill")


def checkpoint_overrides(teacher: Description, student: str, place: str) -> dict[str, Any]:
    """Those that give the part at `place` of the recipe `student` that checkpoint. Empty, where none can be read."""
    representation = teacher.spec.get("representation")
    given = representation if isinstance(representation, dict) else {}
    model = next(iter(teacher.sources), given.get("model"))
    if model and (teacher.sources or Path(model).is_dir()):
        return {f"{place}.model": model, f"{place}.ignore_keys": given.get("ignore_keys", [])}
    if model:
        log.warning(
            f"The teacher's checkpoint was the folder {model}, which is not here, so the default student knows "
            f"only the words of its texts. For a better one, give --student {student} --set {place}.model=FOLDER."
        )
    return {}
