"""A request's label and its entities."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

from seqfw.data import Example, Field
from seqfw.tasks import Answer, AnswerForm, Description, Input, Predictor, Scores, Toy
from seqfw_plugins.classify.task import ClassifyTask
from seqfw_plugins.parts.texts import try_a_checkpoint
from seqfw_plugins.parts.toys import among_fillers
from seqfw_plugins.tag.mistakes import in_turns
from seqfw_plugins.tag.task import TagTask, score_entities


def _toy() -> Toy:
    generator = random.Random(0)
    requests = [("call [Ann Lee](PER)", "call"), ("call [Bob](PER)", "call"), ("去 [加州](LOC)", "travel")] * 70
    rows = "".join(f"{' '.join(among_fillers(generator, text))},{label}\n" for text, label in requests)
    return Toy({"toy.csv": f"text,label\n{rows}"}, "two requests and their names", lambda dev: dev["exact"] >= 0.9)


class IntentTask(TagTask, ClassifyTask):
    fields = (Field("text"), Field("label", "label"), Field("spans", "spans"))
    inputs = {"text": "text"}
    answer = AnswerForm(
        "intent", ClassifyTask.answer.keys | TagTask.answer.keys, [*ClassifyTask.answer.views, *TagTask.answer.views]
    )
    toy = _toy()
    learns_from_variations = False
    samples = ({"text": "Book a table for two in Paris tomorrow"}, {"text": "订一张明天去上海的机票"})

    def advice_for(self, model: Description, examples: int) -> str:
        return try_a_checkpoint(model, "intent-few") if examples < 2000 else ""

    def answer_form(self, inputs: Sequence[Input], labels: Sequence[str]) -> AnswerForm:
        return self.answer

    def score(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
        """`exact` is the share of examples whose label and entities are all right."""
        labels, entities = ClassifyTask.score(self, examples, answers), score_entities(examples, answers)
        exact = sum(map(_is_exact, examples, answers)) / len(examples)
        wrong_labels = [{"kind": "wrong label"} | row for row in labels.tables["mistakes"]]
        tables = labels.tables | {
            "by_entity_type": entities.tables["by_label"],
            "entity_confusions": entities.tables["confusions"],
            "kinds_of_mistake": entities.tables["kinds_of_mistake"],
            "mistakes": in_turns(wrong_labels, entities.tables["mistakes"]),
        }
        metrics = {"exact": exact, "accuracy": labels.metrics["accuracy"], **entities.metrics}
        return Scores(metrics, tables, warnings=labels.warnings)

    def evaluate(self, model: Predictor, examples: Sequence[Example]) -> Scores:
        return ClassifyTask.evaluate(self, model, examples)

    def baseline(self, examples: Sequence[Example]) -> tuple[str, Sequence[Answer]]:
        description, answers = ClassifyTask.baseline(self, examples)
        return f"{description} with no entities", [answer | {"entities": []} for answer in answers]

    def as_example(self, inputs: Mapping[str, Any], answer: Answer) -> Example:
        return TagTask.as_example(self, inputs, answer) | {"label": answer["label"]}

    def default_student(self, teacher: Description) -> tuple[str, dict[str, Any]]:
        """The tagger's student, under the name that it has among this task's recipes."""
        recipe, overrides = TagTask.default_student(self, teacher)
        return recipe.replace("tag", "intent"), overrides

    def student_options(self, teacher: Description) -> dict[str, Any]:
        return ClassifyTask.student_options(self, teacher) | TagTask.student_options(self, teacher)

    def doubt(self, example: Example, answer: Answer) -> float:
        return max(ClassifyTask.doubt(self, example, answer), 0) + TagTask.doubt(self, example, answer)

    def uncertainty(self, answer: Answer) -> float:
        return ClassifyTask.uncertainty(self, answer) + TagTask.uncertainty(self, answer)


def _is_exact(example: Example, answer: Answer) -> bool:
    found = {(entity["start"], entity["end"], entity["label"]) for entity in answer["entities"]}
    return bool(example["label"] == answer["label"]) and found == set(map(tuple, example["spans"]))
