"""How much a generated text has in common with its reference, as the usual libraries compute it."""

import re
from collections.abc import Sequence
from importlib.util import find_spec
from types import SimpleNamespace

from seqfw.tasks import Scores

_SCRIPTS = {"ja-mecab": "\u3040-\u30ff", "char": "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff", "zh": "\u3400-\u9fff"}
"""sacreBLEU's tokenizer for kana; for Thai, Lao, Burmese and Khmer; and for Chinese. Its usual one needs spaces."""
_UNSPACED = "".join(_SCRIPTS.values())
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}!-/:-@\[-`{{-~\u2000-\u206f\u3000-\u303f\uff00-\uff0f]+")


def score_translations(references: Sequence[str], translations: Sequence[str]) -> Scores:
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF

    text, warnings = "".join(references), []
    used = (name for name, script in _SCRIPTS.items() if len(re.findall(f"[{script}]", text)) > 0.15 * len(text))
    if (tokenizer := next(used, "13a")) == "ja-mecab" and not (find_spec("MeCab") and find_spec("ipadic")):
        tokenizer = "char"
        warnings.append("BLEU is by character. For the usual Japanese figure, run: pip install 'sacrebleu[ja]'")
    metrics = {"bleu": BLEU(tokenize=tokenizer, force=True), "chrf": CHRF()}
    figures = {name: metric.corpus_score(translations, [references]).score for name, metric in metrics.items()}
    signatures = [{"metric": name, "signature": str(metric.get_signature())} for name, metric in metrics.items()]
    return Scores(figures, {"signatures": signatures}, warnings=warnings)


def add_rouge(scores: Scores, references: Sequence[str], summaries: Sequence[str]) -> None:
    """The mean F1, from 0 to 100. English is stemmed, as in published figures."""
    if not find_spec("rouge_score"):
        scores.warnings.append("These look like summaries. To score them with ROUGE, run: pip install rouge-score")
        return
    from rouge_score.rouge_scorer import RougeScorer

    letters = [character for text in references for character in text if character.isalpha()]
    is_english = sum(map(str.isascii, letters)) >= 0.99 * len(letters)  # its own tokenizer drops all other letters
    tokenizer = None if is_english else SimpleNamespace(tokenize=lambda text: _WORD.findall(text.lower()))
    scorer = RougeScorer(["rouge1", "rouge2", "rougeL"], use_stemmer=True, tokenizer=tokenizer)
    rows = [scorer.score(*pair) for pair in zip(references, summaries, strict=True)]
    scores.metrics |= {name: 100 * sum(row[name].fmeasure for row in rows) / len(rows) for name in rows[0]}
