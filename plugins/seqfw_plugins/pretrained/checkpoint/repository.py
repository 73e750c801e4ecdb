"""A checkpoint's files: a folder, or one commit of a repository on the hub, downloaded as they are needed."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from seqfw import SeqfwError

log = logging.getLogger("seqfw.hub")

_ANNOUNCED_BYTES = 1_000_000


@dataclass(frozen=True)
class Repository:
    name: str
    commit: str | None
    """None for a folder of the user's."""
    folder: Path
    sizes: dict[str, int]
    """Of every file that it has, downloaded or not."""
    ignore_keys: Sequence[str] = ()
    """`settings` leaves these out."""

    def has(self, file: str) -> bool:
        return file in self.sizes

    def path(self, file: str) -> Path:
        if not self.has(file):
            raise SeqfwError(
                f"{self.name} has no {file}. Give a Hugging Face name, or a folder that holds a checkpoint."
            )
        if not (self.folder / file).is_file():
            self._download(file)
        return self.folder / file

    def json(self, file: str) -> Any:
        try:
            return json.loads(self.path(file).read_bytes())
        except ValueError as error:
            raise self.damaged(file, error) from None

    def settings(self, file: str) -> dict[str, Any]:
        """The object in a JSON file, or an empty one where there is no such file."""
        content = self.json(file) if self.has(file) else {}
        if not isinstance(content, dict):
            raise self.damaged(file, "it holds no JSON object")
        return {key: value for key, value in content.items() if key not in self.ignore_keys}

    def damaged(self, file: str, reason: object) -> SeqfwError:
        stored = (self.folder / file).resolve()  # the cache holds links
        remedy = f"Delete {stored}, and run this again." if self.commit else "Copy or download it again."
        return SeqfwError(f"{file} of {self.name} is cut short or damaged ({reason}). {remedy}")

    def _download(self, file: str) -> None:
        import huggingface_hub

        if self.sizes[file] > _ANNOUNCED_BYTES:
            log.info(f"Downloading {file} of {self.name}: {self.sizes[file] / 1e6:,.0f} MB")
        with _explained(self.name, self.commit, file):
            huggingface_hub.hf_hub_download(self.name, file, revision=self.commit)


def open_repository(name: str, revision: str | None = None, ignore_keys: Sequence[str] = ()) -> Repository:
    """`revision` is a branch, a tag or a commit."""
    if not (find_spec("huggingface_hub") and find_spec("tokenizers")):
        raise SeqfwError(
            "Reading a checkpoint needs the extra 'pretrained'. In seqfw's checkout, run: pip install '.[pretrained]'"
        )
    if not Path(name).is_dir():
        return replace(_on_the_hub(name, revision), ignore_keys=ignore_keys)
    if revision:
        raise SeqfwError(f"{name} is a folder, so it has no revision '{revision}'. Leave the revision out.")
    return Repository(name, None, Path(name), _sizes(Path(name)), ignore_keys)


def _on_the_hub(name: str, revision: str | None) -> Repository:
    import huggingface_hub
    from huggingface_hub.errors import CachedRepoTreeNotFoundError
    from huggingface_hub.utils import tqdm  # type: ignore[attr-defined]

    class Silent(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

    with _explained(name, revision, "config.json"):
        # The file itself names the commit: a mirror's API may name another, whose files it does not have.
        folder = Path(huggingface_hub.hf_hub_download(name, "config.json", revision=revision, tqdm_class=Silent)).parent
        # This keeps the list of the commit's files, for when there is no network.
        huggingface_hub.snapshot_download(name, revision=folder.name, allow_patterns="config.json", tqdm_class=Silent)
    try:
        sizes = {file.path: file.size for file in huggingface_hub.get_cached_repo_tree(name, revision=folder.name)}
    except CachedRepoTreeNotFoundError:
        raise SeqfwError(
            f"The hub cannot be reached, and the cache does not list the files of {name}, so it may lack some that "
            f"change the answers, such as modules.json. Check the network, or if you know it to be whole, give {folder}"
        ) from None
    return Repository(name, folder.name, folder, sizes)


def _sizes(folder: Path) -> dict[str, int]:
    """A checkpoint's files lie in its folder, or one level down."""
    files = [path for pattern in ("*", "*/*") for path in folder.glob(pattern) if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}


@contextmanager
def _explained(name: str, revision: str | None, file: str) -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except errors.HFValidationError:
        raise SeqfwError(f"{name} is neither a folder nor a Hugging Face name, such as org/model.") from None
    except errors.GatedRepoError:
        raise SeqfwError(f"{name} is gated. Ask for access on its page, and log in with: hf auth login") from None
    except errors.RepositoryNotFoundError:
        raise SeqfwError(
            f"There is no folder {name}, and no model of that name on the hub. "
            "Check the spelling. For a private model, log in with: hf auth login"
        ) from None
    except errors.RevisionNotFoundError:
        raise SeqfwError(f"{name} has no revision '{revision}'. Give one of its branches, tags or commits.") from None
    except errors.RemoteEntryNotFoundError:
        raise SeqfwError(f"{name} has no {file} on the hub. Check the name and the revision.") from None
    except errors.LocalEntryNotFoundError as error:
        if isinstance(refusal := error.__cause__, errors.HfHubHTTPError):
            raise SeqfwError(
                f"There is no folder {name}, and the hub answers {refusal.response.status_code} for its {file}. "
                "Check the name and the revision, or try again later."
            ) from None
        raise SeqfwError(
            f"The hub cannot be reached, and {file} of {name} is not in the cache. "
            "Check the network and HF_HUB_OFFLINE, or give a folder that holds the checkpoint."
        ) from None
    except (OSError, errors.HTTPError) as error:  # type: ignore[attr-defined]
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise SeqfwError(
            f"The download of {file} of {name} was cut short ({reason}). "
            "Check the network and the free disk space, and run this again."
        ) from None
