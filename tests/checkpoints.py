"""Tiny random checkpoints in Hugging Face's layout, so that no test needs the network."""

import string

WORDS = "the film was great awful dull lovely plot and quite ann lee bob paris france saw who cafe un ##able ##ing"
PIECES = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    *WORDS.split(),
    *WORDS.title().split()[:18],
    *"电影很好差加州乔布斯,.?'",
]
PIECES += [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase[:-1] + "é1ᄒ\u1161\u11ab"]
SIZES = {"vocab_size": len(PIECES), "max_position_embeddings": 48, "initializer_range": 0.3}
BERT = SIZES | {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2, "intermediate_size": 24}
DISTILLED = SIZES | {"dim": 16, "n_heads": 2, "n_layers": 2, "hidden_dim": 24}


def write(folder):
    import torch
    import transformers as hub

    torch.manual_seed(0)
    tags, labels = dict(enumerate(["O", "B-PER", "I-PER"])), dict(enumerate(["no", "yes", "maybe"]))
    models = {
        "plain": hub.BertModel(hub.BertConfig(**BERT)),
        "classify": hub.DistilBertForSequenceClassification(hub.DistilBertConfig(**DISTILLED, id2label=labels)),
        "multilabel": hub.BertForSequenceClassification(
            hub.BertConfig(**BERT, id2label=labels, problem_type="multi_label_classification")
        ),
        "regress": hub.BertForSequenceClassification(hub.BertConfig(**BERT, num_labels=1)),
        "tag": hub.BertForTokenClassification(hub.BertConfig(**BERT, id2label=tags)),
        "qa": hub.BertForQuestionAnswering(hub.BertConfig(**BERT)),
    }
    for name, model in models.items():
        model.save_pretrained(folder / name)
        vocabulary = {piece: index for index, piece in enumerate(PIECES)}
        hub.BertTokenizer(vocab=vocabulary, do_lower_case=name != "tag").save_pretrained(folder / name)
