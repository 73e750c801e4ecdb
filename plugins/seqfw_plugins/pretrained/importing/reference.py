"""What transformers or sentence-transformers answers for a checkpoint, in the keys of seqfw's own answers."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

from seqfw.data import Example
from seqfw.interfaces import Run
from seqfw.tasks import Answer
from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint
from seqfw_plugins.pretrained.encoder.representation import Pretrained

_LOCAL: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
_FLOAT = {"dtype": torch.float32}


def load_with_transformers(checkpoint: Checkpoint, loader: str) -> tuple[Any, Any]:
    """The model, by the class of that name, and its tokenizer."""
    folder = checkpoint.repository.folder / checkpoint.folder
    with quiet_transformers() as transformers:
        form = {"weights_only": True} if checkpoint.takes_pickle else {"use_safetensors": True}
        model = getattr(transformers, loader).from_pretrained(folder, **form, **_FLOAT, **_LOCAL)
        return model.requires_grad_(False), transformers.AutoTokenizer.from_pretrained(folder, **_LOCAL)


class Reference:
    """transformers' tokenizer and model, from the files that `ours` was built from.

    Where sentence-transformers saved the checkpoint and is installed, `sentence_model` is that library's own.
    """

    def __init__(self, checkpoint: Checkpoint, run: Run, ours: Pretrained) -> None:
        self.checkpoint, self.ours = checkpoint, ours
        self.head: Any = run.head
        loader = f"AutoModelFor{ours.stored.head}" if ours.stored.head else "AutoModel"
        self.model, self.tokenizer = load_with_transformers(checkpoint, loader)
        with quiet_transformers():
            self.sentence_model = self._load_sentence_model()

    def _load_sentence_model(self) -> Any:
        scores = self.checkpoint.cross_encoder and self.ours.stored.head
        if not (self.ours.sentence or scores) or not find_spec("sentence_transformers"):
            return None
        from sentence_transformers import CrossEncoder, SentenceTransformer

        loader = CrossEncoder if scores else SentenceTransformer
        model = loader(str(self.checkpoint.repository.folder), device="cpu", model_kwargs=dict(_FLOAT), **_LOCAL)
        chosen = self.ours.window != self.checkpoint.max_length if scores else self.ours.options.max_length
        if chosen or (model.max_seq_length or 0) > self.ours.encoder.max_length:
            model.max_seq_length = self.ours.window
        return model

    @property
    def prompt(self) -> str | None:
        """The user's choice. With none, sentence-transformers makes its own."""
        options, ignored = self.ours.options, "default_prompt_name" in self.checkpoint.repository.ignore_keys
        return self.ours.tokenizer.prompt if options.prompt is not None or options.prompt_name or ignored else None

    def texts(self, row: Example) -> list[str]:
        texts = [self.ours.tokenizer.prompt + text for text in row.values()]
        return [text.lower() for text in texts] if self.checkpoint.lower_case else texts

    def limit(self, row: Example) -> dict[str, Any]:
        """A sentence encoder's text is cut, and so is a pair that is read together."""
        is_cut = self.ours.sentence or (len(row) == 2 and not self.ours.per_token)
        return {"truncation": True, "max_length": self.ours.window} if is_cut else {}

    def encode(self, row: Example) -> Any:
        return self.tokenizer(*self.texts(row), **self.limit(row), return_tensors="pt", verbose=False)

    def reads_at_once(self, row: Example) -> bool:
        """transformers has no windows to compare ours with."""
        sides = self.encode(row).sequence_ids()
        if "question" in row:
            room = self.ours.pair_room - self.ours.first_window
            return bool(sides.count(0) <= self.head.question_length and 0 < sides.count(1) <= room)
        return len(sides) <= self.ours.window

    def logits(self, row: Example) -> Tensor:
        logits: Tensor = self.model(**self.encode(row)).logits[0]
        return logits

    def scores(self, row: Example, function: str | None = None) -> dict[str, float]:
        """By label, from transformers' pipeline. With no `function`, that chooses its own."""
        given = dict(zip(("text", "text_pair"), self.texts(row), strict=False))
        with quiet_transformers() as transformers:
            pipeline = transformers.pipeline("text-classification", self.model, tokenizer=self.tokenizer, device="cpu")
            found = pipeline(given, top_k=None, function_to_apply=function, **self.limit(row))
        return {str(item["label"]): item["score"] for item in found}

    def predicted(self, row: Example, **options: Any) -> list[float]:
        """From sentence-transformers' cross-encoder."""
        found = self.sentence_model.predict(
            [tuple(row.values())], prompt=self.prompt, show_progress_bar=False, **options
        )
        return list(found.reshape(-1).tolist())


@torch.no_grad()
def _embed(reference: Reference, row: Example, answer: Answer) -> Answer:
    if model := reference.sentence_model:
        vector = model.encode(row["text"], prompt=reference.prompt, convert_to_tensor=True, show_progress_bar=False)
    else:  # transformers gives the states, and knows nothing of how they are pooled
        encoded = reference.encode(row)
        states = reference.model.base_model(**encoded).last_hidden_state
        vector = reference.ours.pool(states, encoded["attention_mask"] > 0)[0]
    return {"vector": (vector / vector.norm() if reference.head.options.normalize else vector).tolist()}


def _classify(reference: Reference, row: Example, answer: Answer) -> Answer:
    if reference.sentence_model and len(row) == 2:
        scores = reference.predicted(row, apply_softmax=True)
        return {"scores": dict(zip(reference.checkpoint.labels, scores, strict=True))}
    return {"scores": reference.scores(row)}


def _multilabel(reference: Reference, row: Example, answer: Answer) -> Answer:
    return {"scores": reference.scores(row, "sigmoid" if reference.checkpoint.sigmoid else None)}


def _regress(reference: Reference, row: Example, answer: Answer) -> Answer:
    if reference.sentence_model and len(row) == 2:
        [value] = reference.predicted(row)
    else:
        [value] = reference.scores(row, "sigmoid" if reference.checkpoint.sigmoid else "none").values()
    return {"value": value}


def _tag(reference: Reference, row: Example, answer: Answer) -> Answer:
    """Each of our tokens takes its first piece's tag. Tags that are shown alike, as E- and I- are, share a score."""
    encoded, probabilities, shown = reference.encode(row), reference.logits(row).softmax(1), reference.head.shown
    tokens = []
    for token in answer["tokens"]:
        piece = encoded.char_to_token(token["start"])
        if piece is not None:
            best = shown[probabilities[piece].argmax()]
            score = probabilities[piece, shown == best].sum().item()
            tag = reference.head.strings["tags"][best]
            opened = token["tag"][:2] == "B-" and tag == "I-" + token["tag"][2:]  # after a tag that closes an entity
            token = token | {"tag": token["tag"] if opened else tag, "score": score}
        tokens.append(token)
    return {"tokens": tokens}


def _qa(reference: Reference, row: Example, answer: Answer) -> Answer:
    encoded = reference.encode(row)
    outputs = reference.model(**encoded)
    passage = [piece for piece, side in enumerate(encoded.sequence_ids()) if side == 1]
    starts, ends = outputs.start_logits[0, passage].softmax(0), outputs.end_logits[0, passage].softmax(0)
    spans = (starts[:, None] * ends).triu().tril(reference.head.decoder.options.max_length - 1)
    last = passage[int(spans.argmax()) % len(passage)]
    return {"end": encoded.token_to_chars(last).end, "score": spans.max().item()}


ANSWERS: dict[str, Callable[[Reference, Example, Answer], Answer]] = {
    "embed": _embed,
    "classify": _classify,
    "multilabel": _multilabel,
    "regress": _regress,
    "tag": _tag,
    "qa": _qa,
}


@contextmanager
def quiet_transformers() -> Iterator[Any]:
    """It draws a progress bar, and warns of unused weights, of sacremoses, and of limits below a `min_length`."""
    import transformers

    logging: Any = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield transformers
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
