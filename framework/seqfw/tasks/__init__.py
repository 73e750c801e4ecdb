"""What a model is asked, and how its answers are shaped and scored. Importing it does not import torch."""

from seqfw.prediction.answers import (
    Answer,
    AnswerForm,
    ByLabel,
    ChosenLabels,
    Excerpt,
    Item,
    Joined,
    MergedSpans,
    Output,
    ScoreOfLabel,
    Spans,
    View,
)
from seqfw.prediction.description import Description, Input, Setting
from seqfw.prediction.predictor import Predictor
from seqfw.tasks.scores import Scores, split_words
from seqfw.tasks.task import Task, Toy

__all__ = [
    "Answer",
    "AnswerForm",
    "ByLabel",
    "ChosenLabels",
    "Description",
    "Excerpt",
    "Input",
    "Item",
    "Joined",
    "MergedSpans",
    "Output",
    "Predictor",
    "ScoreOfLabel",
    "Scores",
    "Setting",
    "Spans",
    "Task",
    "Toy",
    "View",
    "split_words",
]
