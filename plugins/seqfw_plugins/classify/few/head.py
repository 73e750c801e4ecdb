"""One label for a text, from a few examples of each, or from the labels' names or descriptions alone.

A text's logits are a weighted sum of its similarity to each example. Similarity has three parts: that of the two
sentence vectors, which know what a text is about; that of their first pieces' states, which know its form, such as
who against when; and their shared n-grams. Leave-one-out cross-validation chooses how much the last two count. The
encoder is then fine-tuned, and the weights are solved again. Each part is a dot product of features, so the sum over
the examples is taken once, and the model keeps none of them.
"""

import dataclasses
import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from seqfw import SeqfwError, plugin
from seqfw.data import Example, code_points, is_handful, text_key
from seqfw.interfaces import Dataset, Head, Session, Slots, Sparse, pack
from seqfw.layers import TextStack, affine
from seqfw.tasks import Answer, Scores, View
from seqfw_plugins.classify.few.descriptions import Descriptions, check_described, read_descriptions
from seqfw_plugins.classify.few.features import FREQUENCIES, fourier_features, gaussian_kernel, random_frequencies
from seqfw_plugins.classify.few.first_piece import first_piece_size, with_first_piece
from seqfw_plugins.classify.few.kernel import fit_kernel
from seqfw_plugins.classify.few.migrations import fourier_weights
from seqfw_plugins.classify.few.tuning import fine_tune
from seqfw_plugins.classify.labels import LabelOptions, OtherLabel, count_labels
from seqfw_plugins.classify.task import ClassifyTask
from seqfw_plugins.parts.whole_text import label_facts

log = logging.getLogger("seqfw.classify")

_MOST_EXAMPLES = 6000
"""Time grows with the cube of their number."""
_FORM_WEIGHTS, _NGRAM_WEIGHTS, _RIDGES = (0.05, 0.3, 1.0), (0.1, 0.4), (0.05, 0.5)
_TUNED_CAUTION = 0.7
"""Multiplies the logits, as a fine-tune widens the margins of wrong answers too."""
_NAME_SHARPNESS = 30.0
_NAME_COSINE = 0.2
"""With names alone, nothing is held out. The first multiplies similarity. Below the second, a text is `other`."""
_NGRAMS = {
    "type": "tfidf",
    "words": [1, 2],
    "characters": [3, 5],
    "marks": True,
    "tf": "binary",
    "max_features": 20_000,
    "character_weight": 1.0,
    "few_texts": 0,
}


class FewShot(Head):
    class Options(LabelOptions):
        ngrams: plugin.Part = plugin.slot("representation", _NGRAMS)
        """Sparse vectors of the `tokenizer`'s tokens, beside the pretrained ones."""
        names: bool = True
        """Each label's name is one more example of it."""
        descriptions: Descriptions = {}
        """What labels mean: a text for each, or a table's file with the columns `label` and `description`. Each is one
        more example of its label. With no training data it takes the name's place, and `labels` may be left out."""
        steps: int = Field(60, ge=0)
        """The most steps of fine-tuning. There are none with `other`, whose threshold needs examples that the encoder
        has not learnt."""
        learning_rate: float = Field(1e-4, gt=0)
        """The fine-tune's peak."""

        def without_effect(self) -> dict[str, str]:
            found = super().without_effect()
            if self.other:
                return found | dict.fromkeys(("steps", "learning_rate"), "with head.other, nothing is fine-tuned")
            return found if self.steps else found | {"learning_rate": "head.steps is 0"}

    task = ClassifyTask()
    slots = {
        "tokenizer": {"type": "words", "lowercase": True},
        "representation": {"type": "pretrained", "unit": "text"},
    }
    examples: Tensor
    """The vectors that a text is compared with one by one: the labels' names', where there is no training data."""
    frequencies: Tensor | None
    """Of the features that stand for that comparison otherwise."""

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        if data.optional.get("text_pair"):
            raise SeqfwError(
                f"{self.title} reads one text. For pairs use classify-pretrained, or set data.text_pair=none."
            )
        self.descriptions = self.fitted("descriptions", partial(read_descriptions, options.descriptions))
        listed = options.labels or ([] if data.train else list(self.descriptions))
        if self.building and not data.train and len({*listed} - {options.other}) < 2:
            raise SeqfwError(f"{self.title} needs two labels or more, in head.labels or in head.descriptions.")
        count = partial(count_labels, data.train, options.model_copy(update={"labels": listed}))
        self.counts = dict(self.fitted("labels", count, grow=lambda earlier: _recounted(earlier, count())))
        self.labels = list(self.counts)
        check_described(self.descriptions, self.labels)
        self.strings = {"label": self.labels}
        examples = self._examples(data) if self.building else []
        names = 0 if data.train else len(examples)
        kept = self.fitted("examples", lambda: names, grow=lambda _: names)

        texts = [example["text"] for example in examples]
        self.stack = TextStack(slots, texts, per_text=True)
        self.ngrams = TextStack({**slots, "representation": options.ngrams}, texts, per_text=True, sparse=True)
        if self.stack.per_token or self.ngrams.per_token or not self.ngrams.sparse:
            raise SeqfwError(
                f"{self.title} needs a pretrained representation with unit=text, and head.ngrams of bow or tfidf."
            )
        self._make_room(kept)
        self.by_form = nn.Linear(first_piece_size(self.stack.representation), len(self.labels), bias=False)
        self.by_ngrams = affine(self.ngrams.size, len(self.labels), sparse=True)
        self.other = OtherLabel(options, self.labels) if options.other else None
        if self.building and not data.train:
            self._learn_names(examples)

    def _make_room(self, kept: int) -> None:
        self.register_buffer("examples", torch.zeros(kept, self.stack.size))
        self.register_buffer("frequencies", None if kept else random_frequencies(self.stack.size))
        self.by_similarity = nn.Linear(kept or 2 * FREQUENCIES, len(self.labels), bias=False)

    @classmethod
    def needs_data(cls, options: Any, slots: Slots) -> bool:
        return not (options.labels or options.descriptions)

    @classmethod
    def is_solved(cls, options: Any) -> bool:
        return True

    def forward(self, text: Tensor) -> dict[str, Tensor]:
        tokens = self.stack.tokenizer(text)
        parts = with_first_piece(self.stack.representation, tokens)
        vector, form = (functional.normalize(part, dim=1) for part in parts)
        if self.frequencies is None:
            features = gaussian_kernel(vector, self.examples)
        else:
            features = fourier_features(vector, self.frequencies)
        logits = self.by_similarity(features) + self.by_form(form)
        logits = logits + self.by_ngrams(self.ngrams(self.ngrams.tokenizer(text)))
        scores = (self.other(logits) if self.other else logits).softmax(1)
        outputs = {"label": scores.argmax(1), "scores": scores}
        truncated = self.stack.representation.is_truncated(tokens)
        return outputs if truncated is None else outputs | {"truncated": truncated.long()}

    @torch.no_grad()
    def fit(self, session: Session) -> Scores | None:
        examples = self._examples(session.data)
        texts = [example["text"] for example in examples]
        vectors, forms, ngrams = self._read(texts)
        labels = torch.tensor([self.labels.index(example["label"]) for example in examples])
        scored = self._can_be_scored(examples)
        shared_ngrams, shared_meaning = _products(ngrams), self._kernel(vectors)

        def similarity(form_weight: float, ngram_weight: float) -> Tensor:
            return (shared_meaning + form_weight * forms @ forms.T + ngram_weight * shared_ngrams).double()

        fits, choices = {}, list(product(_FORM_WEIGHTS, _NGRAM_WEIGHTS, _RIDGES))
        with plugin.progress("Cross-validating") as show:
            for *weights, ridge in choices:
                fits[*weights, ridge] = fit_kernel(similarity(*weights), labels, len(self.labels), ridge, scored)
                show(len(fits) / len(choices))
        (form_weight, ngram_weight, ridge), best = min(fits.items(), key=lambda item: item[1].loss)
        duals = best.duals
        if self._is_tuned():
            fine_tune(self.stack, texts, labels, vectors, self.options.steps, self.options.learning_rate, session)
            vectors, forms, _ = self._read(texts)
            shared_meaning = self._kernel(vectors)
            # The encoder has learnt every example now, so only the earlier fit can say how sure answers should be.
            tuned = fit_kernel(similarity(form_weight, ngram_weight), labels, len(self.labels), ridge, scored)
            duals = tuned.duals * (_TUNED_CAUTION * best.sharpness / tuned.sharpness)
        self._set(vectors, duals, form_weight * forms.T @ duals, ngram_weight * torch.sparse.mm(ngrams.T, duals))
        held_out = best.held_out[scored]
        if self.other:
            self.other.fit(held_out[labels[scored] != self.other.index])
            held_out = self.other(held_out.to(self.examples.device)).cpu()
        session.use_held_out()
        if session.data.dev and not session.data.held_out:
            return session.evaluate()
        return self._cross_validated([e for e, fair in zip(examples, scored, strict=True) if fair], held_out)

    def _can_be_scored(self, examples: list[Example]) -> Tensor:
        """[examples] Not a name, nor a label's only example, nor a text that its copy would give away."""
        keys = [None if example.get("is_name") else text_key([example["text"]]) for example in examples]
        copies: Counter[int | None] = Counter(key for key in keys if key is not None)
        pairs = zip(keys, examples, strict=True)
        return torch.tensor([copies[key] == 1 and self.counts[example["label"]] > 1 for key, example in pairs])

    def _kernel(self, vectors: Tensor) -> Tensor:
        """[vectors, vectors] As `forward` has it."""
        if self.frequencies is None:
            return gaussian_kernel(vectors, vectors)
        features = fourier_features(vectors, self.frequencies.cpu())
        return features @ features.T

    def _is_tuned(self) -> bool:
        return bool(self.options.steps and not self.other and any(w.requires_grad for w in self.stack.parameters()))

    def _cross_validated(self, examples: list[Example], logits: Tensor) -> Scores | None:
        if is_handful(examples):
            return None
        log.info(
            f"The dev scores are cross-validated: each of {len(examples):,} examples is judged by all the others."
            + " They are from before the fine-tune, which usually adds to them." * self._is_tuned()
        )
        answers: list[Answer] = []
        for row in logits.softmax(1):
            scores = dict(zip(self.labels, row.tolist(), strict=True))
            answers.append({"label": self.labels[int(row.argmax())], "score": float(row.max()), "scores": scores})
        return self.task.score_with_baseline(examples, answers)

    def _examples(self, data: Dataset) -> list[Example]:
        """The distinct ones, held-out ones included, and the labels' names and descriptions."""
        given = [*data.train, *(data.dev if data.held_out else ())]
        examples = list({(text_key([example["text"]]), example["label"]): example for example in given}.values())
        if len(examples) > _MOST_EXAMPLES:
            raise SeqfwError(
                f"{self.title} takes {_MOST_EXAMPLES:,} examples at most, and there are {len(examples):,}. "
                "Use classify or classify-pretrained."
            )
        for label, count in self.counts.items():
            texts = [self.descriptions[label]] if label in self.descriptions else []
            adds_name = given and self.options.names and any(map(str.isalpha, label))
            if (adds_name or not (count or texts)) and label != self.options.other:
                texts.append(_as_words(label))
            examples += [{"text": text, "label": label, "is_name": True} for text in texts]
        return examples

    def _read(self, texts: Sequence[str]) -> tuple[Tensor, Tensor, Tensor]:
        """The texts' unit vectors, those of their form, and their n-grams as a sparse matrix."""
        sizes, device = np.array([len(text) for text in texts]), self.examples.device
        vectors, forms = torch.zeros(len(texts), self.stack.size), torch.zeros(len(texts), self.by_form.in_features)
        places, values = [], []
        with plugin.progress(f"Encoding {len(texts):,} texts") as show:
            done = 0
            for rows in pack(np.argsort(sizes), sizes, 64, 8192):
                characters = torch.from_numpy(code_points([texts[row] for row in rows])).to(device, torch.int64)
                parts = with_first_piece(self.stack.representation, self.stack.tokenizer(characters))
                vectors[rows], forms[rows] = (functional.normalize(part, dim=1).cpu() for part in parts)
                found = Sparse(*(part.cpu() for part in self.ngrams(self.ngrams.tokenizer(characters))))
                present = found.values != 0
                owners = torch.from_numpy(rows)[:, None].expand_as(present)
                places.append(torch.stack([owners[present], found.indices[present]]))
                values.append(found.values[present])
                done += int(sizes[rows].sum())
                show(done / max(sizes.sum(), 1))
        shape = len(texts), self.ngrams.size
        ngrams = torch.sparse_coo_tensor(torch.cat(places, 1), torch.cat(values), shape, check_invariants=True)
        return vectors, forms, ngrams

    @torch.no_grad()
    def _learn_names(self, names: list[Example]) -> None:
        vectors, _, _ = self.eval()._read([name["text"] for name in names])
        labels = [self.labels.index(name["label"]) for name in names]
        duals = _NAME_SHARPNESS * torch.eye(len(self.labels))[labels]
        self._set(vectors, duals, torch.zeros(()), torch.zeros(()))
        if self.other:
            self.other.threshold.fill_(_NAME_SHARPNESS * float(np.exp(2 * (_NAME_COSINE - 1))))

    def _set(self, vectors: Tensor, duals: Tensor, by_form: Tensor, by_ngrams: Tensor) -> None:
        """The last three are [features, labels]."""
        if self.frequencies is None:
            self.examples.copy_(vectors)
            self.by_similarity.weight.T.copy_(duals)
        else:
            self.by_similarity.weight.T.copy_(fourier_features(vectors, self.frequencies.cpu()).T @ duals)
        self.by_form.weight.T.copy_(by_form)
        self.by_ngrams.get_parameter("weight").copy_(by_ngrams)

    @torch.no_grad()
    def forget_examples(self) -> None:
        if len(self.examples) and any(self.counts.values()):
            examples, duals = self.examples.cpu(), self.by_similarity.weight.T.cpu()
            self._make_room(0)
            assert self.frequencies is not None
            self.by_similarity.weight.T.copy_(fourier_weights(examples, duals, self.frequencies))
            self.to(self.by_form.weight.device)

    def inherit(self, name: str, weights: Tensor, earlier: Tensor) -> None:
        """All its own weights are solved anew."""

    def annotated_view(self, view: View) -> View:
        return dataclasses.replace(view, descriptions=self.descriptions) if view.kind == "bars" else view

    def characters(self) -> Iterable[str]:
        return self.labels

    def facts(self) -> dict[str, Any]:
        return label_facts(self.counts)


def _products(rows: Tensor) -> Tensor:
    """[rows, rows] The dot products of a sparse matrix's rows. Few of them are dense at once."""
    blocks = (rows.index_select(0, block).to_dense() for block in torch.arange(len(rows)).split(256))
    return torch.cat([torch.sparse.mm(rows, block.T.contiguous()) for block in blocks], 1)


def _as_words(label: str) -> str:
    """`card_lost` and `CardLost` become words."""
    return re.sub(r"[_/]+|(?<=[a-z])(?=[A-Z])", " ", label).strip() or label


def _recounted(earlier: Sequence[Any], counts: list[tuple[str, int]]) -> list[tuple[str, int]]:
    if lost := [label for label, count in earlier if count and not dict(counts).get(label)]:
        raise SeqfwError(
            f"This model is made of its examples, and the new data has none for '{lost[0]}'. "
            "Give the earlier examples too, with another --train."
        )
    return counts
