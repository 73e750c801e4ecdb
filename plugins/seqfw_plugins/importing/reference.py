"""What transformers answers for a checkpoint, in the keys of seqfw's own answers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from seqfw.exporting import Row
from seqfw.interfaces import Run
from seqfw.tasks import Answer
from seqfw_plugins.hub.checkpoint import Checkpoint
from seqfw_plugins.representations.pretrained import Pretrained


class Reference:
    """transformers' tokenizer and model, from the files that `ours` was built from."""

    def __init__(self, checkpoint: Checkpoint, run: Run, ours: Pretrained) -> None:
        self.checkpoint, self.ours = checkpoint, ours
        self.head: Any = run.head
        folder = checkpoint.repository.folder / checkpoint.folder
        local = {"local_files_only": True, "trust_remote_code": False}
        with quiet_transformers() as transformers:
            loader = getattr(transformers, f"AutoModelFor{ours.stored.head}" if ours.stored.head else "AutoModel")
            self.model = loader.from_pretrained(folder, use_safetensors=True, dtype=torch.float32, **local)
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **local)
        self.model.requires_grad_(False)

    def encode(self, row: Row) -> Any:
        texts = [self.ours.tokenizer.prompt + text for text in row.values()]
        if self.checkpoint.lower_case:
            texts = [text.lower() for text in texts]
        limit = {"truncation": True, "max_length": self.ours.window} if self.ours.sentence else {}
        return self.tokenizer(*texts, **limit, return_tensors="pt", verbose=False)

    def reads_at_once(self, row: Row) -> bool:
        """transformers has no windows to compare ours with."""
        sides = self.encode(row).sequence_ids()
        if "question" in row:
            room = self.ours.pair_room - self.ours.first_window
            return bool(sides.count(0) <= self.head.question_length and 0 < sides.count(1) <= room)
        return len(sides) <= self.ours.window

    def logits(self, row: Row) -> Tensor:
        logits: Tensor = self.model(**self.encode(row)).logits[0]
        return logits


def _embed(reference: Reference, row: Row, answer: Answer) -> Answer:
    """transformers gives the states, and knows nothing of how they are pooled."""
    encoded, ours = reference.encode(row), reference.ours
    with torch.no_grad():
        vector = ours.pool(reference.model.base_model(**encoded).last_hidden_state, encoded["attention_mask"] > 0)[0]
    return {"vector": (vector / vector.norm() if reference.head.options.normalize else vector).tolist()}


def _classify(reference: Reference, row: Row, answer: Answer) -> Answer:
    return {"scores": _by_label(reference, reference.logits(row).softmax(0))}


def _multilabel(reference: Reference, row: Row, answer: Answer) -> Answer:
    return {"scores": _by_label(reference, reference.logits(row).sigmoid())}


def _by_label(reference: Reference, scores: Tensor) -> dict[str, float]:
    return {str(reference.model.config.id2label[index]): score for index, score in enumerate(scores.tolist())}


def _regress(reference: Reference, row: Row, answer: Answer) -> Answer:
    return {"value": reference.logits(row).item()}


def _tag(reference: Reference, row: Row, answer: Answer) -> Answer:
    """Each of our tokens takes its first piece's tag. Tags that are shown alike, as E- and I- are, share a score."""
    encoded, probabilities, shown = reference.encode(row), reference.logits(row).softmax(1), reference.head.shown
    tokens = []
    for token in answer["tokens"]:
        piece = encoded.char_to_token(token["start"])
        if piece is not None:
            best = shown[probabilities[piece].argmax()]
            score = probabilities[piece, shown == best].sum().item()
            token = token | {"tag": reference.head.strings["tags"][best], "score": score}
        tokens.append(token)
    return {"tokens": tokens}


def _qa(reference: Reference, row: Row, answer: Answer) -> Answer:
    encoded = reference.encode(row)
    outputs = reference.model(**encoded)
    passage = [piece for piece, side in enumerate(encoded.sequence_ids()) if side == 1]
    starts, ends = outputs.start_logits[0, passage].softmax(0), outputs.end_logits[0, passage].softmax(0)
    spans = (starts[:, None] * ends).triu().tril(reference.head.decoder.options.max_length - 1)
    last = passage[int(spans.argmax()) % len(passage)]
    return {"end": encoded.token_to_chars(last).end, "score": spans.max().item()}


ANSWERS: dict[str, Callable[[Reference, Row, Answer], Answer]] = {
    "embed": _embed,
    "classify": _classify,
    "multilabel": _multilabel,
    "regress": _regress,
    "tag": _tag,
    "qa": _qa,
}


@contextmanager
def quiet_transformers() -> Iterator[Any]:
    """It draws a progress bar, and reports the weights that a bare encoder leaves unused."""
    import transformers

    logging: Any = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield transformers
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
