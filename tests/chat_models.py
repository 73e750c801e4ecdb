"""Tiny random Qwen 2, Qwen 3 and Llama 3, whose files have the keys and the tokenizers' structure of the real ones."""

import json

import tokenizers
import torch
import transformers
from tokenizers import pre_tokenizers, processors
from transformers.models.qwen2.tokenization_qwen2 import PRETOKENIZE_REGEX

import families

_SIZES = {"hidden_size": 16, "num_attention_heads": 4, "num_key_value_heads": 2, "num_hidden_layers": 2}
_SIZES |= {"intermediate_size": 24, "max_position_embeddings": 256}
_QWEN = {"sliding_window": 32768, "use_sliding_window": False, "max_window_layers": 21, "rope_theta": 1000.0}
_LLAMA3_ROPE = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
_CONFIGS = {
    "qwen2": _QWEN | {"tie_word_embeddings": True},
    "qwen3": _QWEN | {"head_dim": 8},
    "llama": {
        "head_dim": 8,
        "rope_theta": 50.0,
        "rope_scaling": _LLAMA3_ROPE | {"original_max_position_embeddings": 32},
    },
}
_QWEN_CHAT = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' + m.content + '<|im_end|>\\n' }}{% endfor %}"
    "{{ '<|im_start|>assistant\\n' }}"
    "{% if enable_thinking is defined and enable_thinking is false %}{{ '<think>\\n\\n</think>\\n\\n' }}{% endif %}"
)
_LLAMA_CHAT = (
    "{{ bos_token }}{% for m in messages %}"
    "{{ '<|start_header_id|>' + m.role + '<|end_header_id|>\\n\\n' + m.content | trim + '<|eot_id|>' }}{% endfor %}"
    "{{ '<|start_header_id|>assistant<|end_header_id|>\\n\\n' }}"
)


def _learnt():
    learnt = tokenizers.ByteLevelBPETokenizer()
    learnt.train_from_iterator(families.TEXT * 2, 400, show_progress=False)
    model = json.loads(learnt.to_str())["model"]
    return model["vocab"], list(map(tuple, model["merges"]))


def _qwen_tokenizer():
    cutter = transformers.Qwen2Tokenizer(*_learnt(), eos_token="<|im_end|>", unk_token=None, chat_template=_QWEN_CHAT)
    cutter.add_special_tokens({"extra_special_tokens": ["<|im_start|>", "<|vision_pad|>"]})
    cutter.add_tokens([tokenizers.AddedToken(text, normalized=False) for text in ("<think>", "</think>")])
    return cutter, ["<|im_end|>", "<|endoftext|>"]


def _llama_tokenizer():
    """Its last merges are left out, so that their pieces can only be whole words."""
    pieces, merges = _learnt()
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(pieces, merges[:-40], ignore_merges=True))
    split = pre_tokenizers.Split(tokenizers.Regex(PRETOKENIZE_REGEX.replace(r"|\p{N}|", r"|\p{N}{1,3}|")), "isolated")
    backend.pre_tokenizer = pre_tokenizers.Sequence([split, pre_tokenizers.ByteLevel(False, use_regex=False)])
    backend.decoder = tokenizers.decoders.ByteLevel()
    first, ends = "<|begin_of_text|>", ["<|end_of_text|>", "<|eom_id|>", "<|eot_id|>"]
    backend.add_special_tokens([first, *ends, "<|start_header_id|>", "<|end_header_id|>"])
    template = processors.TemplateProcessing(f"{first} $A", f"{first} $A {first}:1 $B:1", [(first, len(pieces))])
    backend.post_processor = processors.Sequence([processors.ByteLevel(trim_offsets=False), template])
    settings = {"bos_token": first, "eos_token": ends[-1], "clean_up_tokenization_spaces": True}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, chat_template=_LLAMA_CHAT, **settings), ends


def make(folder, family):
    """Its config is in the form that transformers 4 wrote, as the public ones are."""
    torch.manual_seed(0)
    cutter, ends = _llama_tokenizer() if family == "llama" else _qwen_tokenizer()
    ends = cutter.convert_tokens_to_ids(ends)
    settings = (
        _SIZES | _CONFIGS[family] | {"vocab_size": len(cutter) + 5, "bos_token_id": ends[1], "eos_token_id": ends}
    )
    given = json.loads(json.dumps(settings))  # transformers adds to the table of rope's
    model = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(family, **given))
    for weights in model.parameters():
        weights.data += 0.3 * torch.randn_like(weights)
    model.save_pretrained(folder)
    cutter.save_pretrained(folder)
    families.edit(folder / "config.json", rope_parameters=None, **settings)
    return folder


def make_embedder(folder):
    """As Qwen3-Embedding: its tokenizer ends each text with a token, whose state is the vector."""
    make(folder, "qwen3")
    backend, end = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")), "<|endoftext|>"
    template = processors.TemplateProcessing(f"$A {end}", f"$A $B {end}", [(end, backend.token_to_id(end))])
    backend.post_processor = processors.Sequence([processors.ByteLevel(trim_offsets=False), template])
    backend.save(str(folder / "tokenizer.json"))
    families.edit_weights(
        folder, lambda all_: {k.removeprefix("model."): v for k, v in all_.items() if "lm_head" not in k}
    )
    families.add_modules(
        folder, "Normalize", pooling={"pooling_mode_lasttoken": True, "pooling_mode_mean_tokens": False}
    )
    prompts = {"query": "Instruct: Find the plot\nQuery:", "document": ""}
    families.edit(folder / "config_sentence_transformers.json", prompts=prompts, default_prompt_name=None)
    (folder / "sentence_bert_config.json").unlink()
    return folder
