"""Heads as third parties would write them, each of which leans on one part of the core."""

import torch
from torch import nn

from seqfw.control import dynamic_size, is_static_one, where_rows
from seqfw.data import Field
from seqfw.interfaces import Head, Representation
from seqfw.layers import Pooling, TextStack
from seqfw.plugin import Registration, hookimpl
from seqfw.tasks import AnswerForm, Output, Scores, Setting, Spans, Task, View


class CountTask(Task):
    fields = (Field("text"), Field("label", "label"))
    settings = (Setting("scale", minimum=-2, maximum=2),)
    answer = AnswerForm(
        "count",
        {"count": Output("count"), "words": Spans("text", "offsets", "length", {"tag": "size"})},
        [View("numbers", "count"), View("tokens", "words", "text")],
    )

    def score(self, examples, answers):
        by_label = [{"label": "all", "seen": len(answers)}, {"seen": 0, "label": "none", "remark": "<b>"}]
        return Scores({"mean": sum(answer["count"] for answer in answers) / len(answers)}, {"by_label": by_label})


class Count(Head):
    """Counts tokens. It learns nothing, and has settings that may be negative."""

    task = CountTask()
    settings = {"shift": -1.5, "offset": -2, "scale": 0.0}
    strings = {"size": ["short", "long"]}

    def __init__(self, options, slots, data):
        super().__init__(options, slots, data)
        self.tokenizer = TextStack(slots, data.column("text")).tokenizer

    def forward(self, text, shift, offset, scale):
        tokens = self.tokenizer(text)
        return {
            "count": tokens.lengths * (1 + scale) + shift + offset,
            "offsets": torch.stack([tokens.starts, tokens.ends], 2),
            "size": (tokens.ends - tokens.starts > 3).long(),
            "length": tokens.lengths,
        }


class TwinTask(Task):
    fields = (Field("text"), Field("label", "label"))

    def inputs_of(self, example, inputs):
        return {"text": super().inputs_of(example, inputs)["text"] + " zzz"}

    def score(self, examples, answers):
        return Scores({"tokens": len(answers[0]["starts"])})

    def evaluate(self, model, examples):
        scores = super().evaluate(model, examples)
        scores.metrics["examples"] = len(examples)
        return scores


class Twin(Head):
    """Two text stacks from one spec, on different texts."""

    task = TwinTask()

    def __init__(self, options, slots, data):
        super().__init__(options, slots, data)
        self.texts, self.names = TextStack(slots, data.column("text")), TextStack(slots, data.column("label"))
        self.pooling = Pooling("mean", self.texts.size)

    def forward(self, text):
        tokens = self.texts.tokenizer(text)
        return {"starts": tokens.starts, "known": self.texts.representation.lookup(tokens.keys).clamp(max=1).sum(1)}

    def fit(self, session):
        return session.evaluate()


class Leaky(Twin):
    def forward(self, text):
        return {"total": (text.sum(1) + text.sum()).float()}

    def fit(self, session):
        return None


class Poet(Twin):
    task = None


class Hashed(Representation):
    """Reads two texts together."""

    first_window = 8

    def __init__(self, options, corpus):
        super().__init__(options, corpus)
        self.size, self.table = 4, nn.Embedding(101, 4)

    def forward(self, tokens):
        assert is_static_one(1) and dynamic_size(tokens.lengths) == tokens.keys.shape[1]
        return self.table(tokens.keys % 101)

    def in_context(self, first, tokens):
        return where_rows(first.lengths > 0, (self(tokens) + self(first)[:, :1],), (self(tokens),))[0]


@hookimpl
def seqfw_components():
    heads = [Registration("head", cls.__name__.lower(), cls) for cls in (Count, Twin, Leaky, Poet)]
    return [*heads, Registration("representation", "hashed", Hashed)]
