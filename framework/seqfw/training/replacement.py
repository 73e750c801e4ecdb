"""Replaces a run whole. Whenever the process is killed, the folder opens as the old run or as the new.

The successor is trained in `.next`. Renaming that to `.ready` is the one step that switches, as readers prefer
`.ready`. Its files are then copied over the old ones, which the next writer does again if it was cut short.
"""

import shutil
from pathlib import Path

from seqfw.errors import SeqfwError
from seqfw.system import files, layout
from seqfw.training.folder import RunFolder

_OLD_SPEC = "replaces.sha256"


def check_output(folder: RunFolder, overwrite: bool) -> None:
    if folder.manifest.is_file():
        status, resumable = folder.read_manifest().status, folder.latest().read_manifest().status == "training"
        if (resumable or status == "training") and not overwrite:
            raise SeqfwError(
                f"{folder.path} holds a run whose training has not ended. Resume it with `seqfw train {folder.path}`, "
                "or pass --overwrite to start again."
            )
        if status == "trained" and not overwrite:
            raise SeqfwError(f"{folder.path} holds a trained run. Choose another folder, or pass --overwrite.")
    elif folder.path.is_file() or any(path.exists() for path in [*folder.contents(), folder.cache]):
        raise SeqfwError(f"{folder.path} is not a run, and a run would replace files there. Choose another folder.")


def publish(draft: RunFolder, path: Path, overwrite: bool) -> None:
    """Moves a run that was just built into `path`. It waits there, if an earlier one answers and it cannot yet."""
    path.mkdir(exist_ok=True)
    with RunFolder(path).locked():
        finish_switch(path)
        old = RunFolder(path)
        check_output(old, overwrite)  # another process may have made a run here meanwhile
        answers = old.manifest.is_file() and old.read_manifest().has_learnt
        _discard(path / layout.NEXT)
        if answers and draft.read_manifest().status != "trained":
            files.write(draft.path / _OLD_SPEC, _spec_digest(old))
            draft.path.rename(path / layout.NEXT)
            old.remove_leftovers()
        else:
            draft.path.rename(path / layout.READY)
            finish_switch(path)


def check_edits(folder: RunFolder) -> None:
    """Until a successor has ended, the spec.toml that is in sight is the old run's."""
    old = RunFolder(folder.path)
    if folder.place == layout.NEXT and folder.spec.with_name(_OLD_SPEC).read_text("ascii") != _spec_digest(old):
        raise SeqfwError(
            f"{old.spec} was edited, but it is the spec of the run that is being replaced. Undo that and edit "
            f"{folder.spec}, or build the run again."
        )


def end_training(folder: RunFolder) -> RunFolder:
    """Makes a trained run the one that answers, and returns where it then is. The caller holds the lock."""
    if folder.place == layout.NEXT:
        folder.remove_leftovers()
        (folder.path / layout.NEXT).rename(folder.path / layout.READY)
    finish_switch(folder.path)
    ended = RunFolder(folder.path)
    ended.remove_leftovers()
    return ended


def finish_switch(path: Path) -> None:
    """The caller holds the lock."""
    new, old = RunFolder(path), RunFolder(path, "")
    if new.place != layout.READY:
        return
    for source, target in zip(new.contents(), old.contents(), strict=True):
        if source.exists():
            with files.drafting(target) as draft:
                shutil.copyfile(source, draft)
        else:
            target.unlink(missing_ok=True)
    if new.cache.exists():
        shutil.rmtree(old.cache, ignore_errors=True)
        old.cache.parent.mkdir(exist_ok=True)
        shutil.move(new.cache, old.cache)
    old.remove_leftovers()
    _discard(path / layout.READY)


def _discard(folder: Path) -> None:
    """In one step, so that no reader finds half of it."""
    if folder.exists():
        with files.scratch_beside(folder.parent) as scratch:
            folder.rename(scratch)


def _spec_digest(folder: RunFolder) -> str:
    return files.digest(folder.spec) if folder.spec.exists() else ""
