"""BLEU and chrF, as sacrebleu computes them."""

from collections.abc import Sequence

from seqfw.interfaces import Scores
from seqfw.scores import count_words


def score_translations(references: Sequence[str], translations: Sequence[str]) -> Scores:
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF

    # Its usual tokenizer would take a whole Chinese sentence for one word.
    unspaced = sum(map(count_words, references)) > 2 * sum(len(text.split()) for text in references)
    metrics = {"bleu": BLEU(tokenize="zh" if unspaced else "13a", force=True), "chrf": CHRF()}
    return Scores({name: metric.corpus_score(translations, [references]).score for name, metric in metrics.items()})
