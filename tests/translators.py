"""Tiny random BART and Marian, whose files have the keys and the tokenizers of the real ones."""

import io
import json
import warnings

import sentencepiece
import torch
import transformers

import families

_SIZES = {"d_model": 16, "encoder_layers": 2, "decoder_layers": 1, "max_position_embeddings": 200}
_SIZES |= {"encoder_attention_heads": 2, "decoder_attention_heads": 4, "encoder_ffn_dim": 24, "decoder_ffn_dim": 20}
_NUMBERS = "1000 100 2000 00 000 10000 100 200 300 1000"
_TARGETS = [
    "Der Film war großartig. Wer sah Paris? Die alte Mühle",
    "巴黎 很 美丽。 河水 上涨了 the old mill",
    _NUMBERS,
]


def learn_pieces(file, texts, **options):
    model = io.BytesIO()
    options |= {"vocab_size": 90, "hard_vocab_limit": False, "character_coverage": 1.0, "num_threads": 1}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_writer=model, minloglevel=2, **options
    )
    file.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [processor.id_to_piece(index) for index in range(3, len(processor))]


def marian_tokenizer(folder, separate=False):
    """As in real ones, a few of the source's pieces are not in the vocabulary."""
    source = learn_pieces(folder / "source.spm", [*families.TEXT, _NUMBERS, "ê é 한 ガ"])[1:]
    target = learn_pieces(folder / "target.spm", _TARGETS)
    codes = [">>deu<<", ">>cmn_Hans<<"]
    for file, pieces in (("vocab.json", source + codes + target * (not separate)), ("target_vocab.json", target)):
        listed = ["</s>", "<unk>", "<pad>", *sorted(set(pieces))]
        (folder / file).write_text(json.dumps({piece: index for index, piece in enumerate(listed)}))
    files = [str(folder / name) for name in ("source.spm", "target.spm", "vocab.json", "target_vocab.json")]
    with warnings.catch_warnings(action="ignore"):  # it asks for sacremoses
        return transformers.MarianTokenizer(*files[: 3 + separate], source_lang="en", separate_vocabs=separate)


def make(folder, family, noise=0.3, head="Seq2SeqLM", separate=False, **settings):
    """Its end token is likely enough that some texts end before their limit."""
    torch.manual_seed(0)
    folder.mkdir(exist_ok=True)
    if family == "marian":
        cutter = marian_tokenizer(folder, separate)
        usual = {
            "pad_token_id": 2,
            "decoder_start_token_id": 2,
            "scale_embedding": True,
            "activation_function": "swish",
        }
        if separate:
            usual |= {"share_encoder_decoder_embeddings": False, "decoder_vocab_size": len(cutter.target_encoder)}
    else:
        cutter, usual = families.tokenizer("roberta"), {}
    config = transformers.AutoConfig.for_model(family, **_SIZES | usual | {"vocab_size": len(cutter)} | settings)
    model = getattr(transformers, f"AutoModelFor{head}").from_config(config)
    for name, weights in model.named_parameters():
        loudness = 4 if "encoder_attn." in name and weights.dim() == 2 else 1  # so that the source matters
        weights.data += noise * loudness * torch.randn_like(weights) * weights.requires_grad
    if head == "Seq2SeqLM":
        model.final_logits_bias += noise * torch.randn_like(model.final_logits_bias)
        model.final_logits_bias[0, config.eos_token_id] += 4 * noise
    model.save_pretrained(folder)
    cutter.save_pretrained(folder)
    return folder
