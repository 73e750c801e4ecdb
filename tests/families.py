"""Tiny random checkpoints of every family, with the family's own kind of tokenizer."""

import json

import safetensors.torch
import tokenizers
import torch
import transformers

from checkpoints import PIECES

FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta", "mpnet", "modernbert")
TEXT = [
    "The film was great. Who saw Paris? Ann Lee and Bob saw the dull plot in France, and didn't like it.",
    "On day 1234567890, the river rose by metres near the old mill. quite lovely awful café 电影很好差",
]
LABELS = {
    "SequenceClassification": ["no", "yes", "maybe"],
    "TokenClassification": ["O", "B-PER", "I-PER"],
}
_FAIRSEQ = ["<s>", "<pad>", "</s>", "<unk>"]
_SIZES = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2, "intermediate_size": 24}
_CONFIGS = {
    "distilbert": {"dim": 16, "n_heads": 2, "n_layers": 2, "hidden_dim": 24},
    "roberta": _SIZES | {"type_vocab_size": 1},
    "xlm-roberta": _SIZES | {"type_vocab_size": 1},
    "modernbert": _SIZES
    | {"local_attention": 8, "global_attn_every_n_layers": 2}
    | {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2, "cls_token_id": 0, "sep_token_id": 2},
}


def tokenizer(family):
    if family in ("bert", "distilbert"):
        kind = transformers.BertTokenizer if family == "bert" else transformers.DistilBertTokenizer
        return kind(vocab={piece: index for index, piece in enumerate(PIECES)})
    if family == "mpnet":
        return transformers.MPNetTokenizer(vocab={p: i for i, p in enumerate([*_FAIRSEQ, *PIECES, "<mask>"])})
    if family == "xlm-roberta":
        words = sorted({f"▁{word}" for word in " ".join(TEXT).split()[::2]} | {"▁"} | set("".join(TEXT)) - {" "})
        scored = [(word, -3 - index / 100) for index, word in enumerate(words)]
        return transformers.XLMRobertaTokenizer(vocab=[*((text, 0.0) for text in _FAIRSEQ), *scored, ("<mask>", 0.0)])
    learnt = tokenizers.ByteLevelBPETokenizer()
    learnt.train_from_iterator(TEXT * 2, 400, special_tokens=[*_FAIRSEQ, "<mask>"], show_progress=False)
    model = json.loads(learnt.to_str())["model"]
    roberta = transformers.RobertaTokenizer(vocab=model["vocab"], merges=list(map(tuple, model["merges"])))
    if family == "roberta":
        return roberta
    backend = roberta.backend_tokenizer  # ModernBERT's composes characters, and counts a word's space as its own
    backend.normalizer = tokenizers.normalizers.NFC()
    backend.post_processor = tokenizers.processors.TemplateProcessing(
        single="<s> $A </s>", pair="<s> $A </s> $B </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    inputs = ["input_ids", "attention_mask"]
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<pad>", model_input_names=inputs)


def make(folder, family, head=None, noise=0.3, **settings):
    """Writes a checkpoint, and returns its folder. Every weight is random, so that none can stand in for another."""
    torch.manual_seed(0)
    cutter = tokenizer(family)
    usual = _CONFIGS.get(family, _SIZES) | {"vocab_size": len(cutter), "max_position_embeddings": 200}
    if head in LABELS:
        usual["id2label"] = dict(enumerate(LABELS[head]))
    config = transformers.AutoConfig.for_model(family, **usual | settings)
    model = getattr(transformers, f"AutoModelFor{head}" if head else "AutoModel").from_config(config)
    for weights in model.parameters():
        weights.data += noise * torch.randn_like(weights)
    model.save_pretrained(folder)
    cutter.save_pretrained(folder)
    return folder


def edit(file, **changes):
    """Sets keys of a JSON file, which need not exist."""
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps((json.loads(file.read_bytes()) if file.exists() else {}) | changes), "utf-8")


def edit_weights(folder, change):
    file = folder / "model.safetensors"
    weights = {name: tensor.clone() for name, tensor in safetensors.torch.load_file(file).items()}
    safetensors.torch.save_file(change(weights), file, {"format": "pt"})


def add_modules(folder, *later, pooling=None, **encoder):
    """Makes a checkpoint one of sentence-transformers'. `later` names the modules after the pooling."""
    modules = [("Transformer", ""), *((kind, f"{n}_{kind}") for n, kind in enumerate(["Pooling", *later], 1))]
    listed = [
        {"idx": index, "name": str(index), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for index, (kind, path) in enumerate(modules)
    ]
    (folder / "modules.json").write_text(json.dumps(listed))
    edit(folder / "sentence_bert_config.json", **{"max_seq_length": 24} | encoder)
    edit(folder / "1_Pooling/config.json", word_embedding_dimension=16, **pooling or {"pooling_mode_mean_tokens": True})
    for kind, path in modules:
        if kind == "Dense":
            activation = "torch.nn.modules.activation.Tanh"
            edit(folder / path / "config.json", in_features=16, out_features=8, activation_function=activation)
            weights = {"linear.weight": torch.randn(8, 16) / 4, "linear.bias": torch.randn(8)}
            safetensors.torch.save_file(weights, folder / path / "model.safetensors")
    return folder


GENERATORS = ("gpt2", "llama", "t5")
CHAT = (
    "{% if messages[0].role != 'system' %}<s>system\\nBe brief.</s>{% endif %}"
    "{% for message in messages %}{{ '<s>' + message.role + '\\n' + message.content + '</s>' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<s>assistant\\n' }}{% endif %}"
)
_GENERATOR_CONFIGS = {
    "gpt2": {"n_embd": 16, "n_head": 2, "n_layer": 2, "n_positions": 96},
    "openai-gpt": {"n_embd": 16, "n_head": 2, "n_layer": 2, "n_positions": 96},
    "llama": _SIZES | {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 200},
    "t5": {"d_model": 16, "d_kv": 4, "num_heads": 2, "num_layers": 1, "d_ff": 24, "decoder_start_token_id": 0},
}


def make_generator(folder, family, noise=0.3, **settings):
    """As `make`. The Llama has a chat template."""
    torch.manual_seed(0)
    if family == "t5":
        pieces = json.loads(tokenizer("xlm-roberta").backend_tokenizer.to_str())["model"]["vocab"][4:-1]
        special = [(text, 0.0) for text in ("<pad>", "</s>", "<unk>")]
        cutter = transformers.T5Tokenizer(vocab=[*special, *map(tuple, pieces)], extra_ids=0)
    else:
        backend = tokenizer("roberta").backend_tokenizer
        backend.post_processor = None
        cutter = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="</s>", bos_token="<s>")
        cutter.chat_template = CHAT if family == "llama" else None
        settings = {"bos_token_id": 0, "eos_token_id": 2} | settings
    config = transformers.AutoConfig.for_model(
        family, **_GENERATOR_CONFIGS[family] | {"vocab_size": len(cutter)} | settings
    )
    loader = transformers.AutoModelForSeq2SeqLM if family == "t5" else transformers.AutoModelForCausalLM
    model = loader.from_config(config)
    for weights in model.parameters():
        weights.data += noise * torch.randn_like(weights)
    model.save_pretrained(folder)
    cutter.save_pretrained(folder)
    return folder
