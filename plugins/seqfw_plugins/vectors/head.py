"""Learns word vectors from raw text. A text's vector is the mean of its known words'."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from seqfw import SeqfwError, plugin
from seqfw.data import Array
from seqfw.interfaces import Dataset, Head, Objective, Session, Slots, Stream, Tokenizer
from seqfw.layers import Lookup, required
from seqfw_plugins.vectors.corpus import index_corpus
from seqfw_plugins.vectors.task import VectorsTask


class Vectors(Head):
    class Options(plugin.Options):
        objective: plugin.Part = plugin.slot("objective", "cbow")
        """What the vectors are trained to do."""
        dim: int = Field(100, ge=1)
        """The vectors' width."""
        min_count: int = Field(5, ge=1)
        """Rarer words get no vector."""
        max_words: int = Field(1_000_000, ge=1)
        """The commonest words are kept."""

        def without_effect(self) -> dict[str, str]:
            keys = ["batch_size", "batch_tokens", "optimizer", "weight_decay", "clip", "patience", "keep", "precision"]
            keys += ["min_steps", "head_learning_rate"]
            return {f"train.{key}": "word vectors learn by plain steps, one word at a time" for key in keys}

    task = VectorsTask()
    slots = {"tokenizer": {"type": "words", "lowercase": True}}
    table: Tensor

    def __init__(self, options: Options, slots: Slots, data: Dataset) -> None:
        super().__init__(options, slots, data)
        self.tokenizer = required(slots, "tokenizer").create(Tokenizer, data.column("text"), True)
        self.words = self.fitted("words", lambda: self._index(data), grow=_refuse)
        self.lookup = Lookup(self.words["keys"])
        self.objective = options.objective.create(Objective, self.words["counts"], options.dim)
        self.register_buffer("table", torch.zeros(self.lookup.size, options.dim))

    def forward(self, text: Tensor) -> dict[str, Tensor]:
        index = self.lookup(self.tokenizer(text).keys)
        return {"vector": functional.embedding(index, self.table).sum(1) / (index > 0).sum(1)[:, None].clamp(min=1)}

    def fit(self, session: Session) -> None:
        if not session.chief:
            return
        self.cpu()
        if not _stream(session.data).exists():
            self._index(session.data)
        jobs = self.objective.prepare(Stream(_stream(session.data)), session.threads, session.options.seed)
        epoch, progress = (session.resumed["epoch"], session.resumed["progress"]) if session.resumed else (0, 0.0)
        began = session.seconds, progress

        def reached(done: int) -> float:
            if not session.budget:
                return (epoch + done / jobs) / session.options.epochs
            return float(began[1] + (1 - began[1]) * (session.seconds - began[0]) / max(session.budget - began[0], 1))

        def work(done: int, job: int, seed: int) -> tuple[float, int]:
            if (now := reached(done)) >= 1:
                return 0.0, 0
            session.progress(now)
            return self.objective.learn(job, session.options.rate_at(now), seed)

        pool = ThreadPoolExecutor(session.threads)
        try:
            while progress < 1:
                generator = np.random.default_rng([session.options.seed, epoch])
                plan = generator.permutation(jobs).tolist(), generator.integers(2**32, size=jobs).tolist()
                total, terms = np.sum(list(pool.map(work, range(jobs), *plan)), 0)
                self.table[1:] = self.objective.vectors()
                if not math.isfinite(total + float(self.table.sum())):
                    raise SeqfwError("The vectors became NaN. Build the run again with a lower train.learning_rate.")
                progress, epoch = reached(jobs), epoch + 1
                session.record(epoch=epoch, loss=total / max(terms, 1))
                if session.checkpoint_due and progress < 1:
                    session.save_weights()
                    session.checkpoint({"epoch": epoch, "progress": progress})
        finally:
            pool.shutdown(cancel_futures=True)

    def word_vectors(self) -> Iterator[tuple[str, Array]]:
        """Each word and its vector, the commonest first."""
        return zip(self.words["spellings"], self.table[1:].numpy(), strict=True)

    def facts(self) -> dict[str, Any]:
        return {"words": self.lookup.size - 1, "tokens in the corpus": self.words["tokens"]}

    def _index(self, data: Dataset) -> dict[str, Any]:
        with plugin.replacing(_stream(data)) as draft:
            texts = data.column("text")
            return index_corpus(texts, self.tokenizer, draft, self.options.min_count, self.options.max_words)


def _refuse(earlier: Any) -> Any:
    raise SeqfwError("Word vectors cannot go on from a run. Give --train for each file instead.")


def _stream(data: Dataset) -> Path:
    assert data.cache
    return data.cache / "stream.int32"
