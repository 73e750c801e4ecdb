"""The keys of a checkpoint's files that change no answer, or that are read by hand, as patterns for `checked`."""


def _patterns(*lines: str) -> list[str]:
    return " ".join(lines).split()


_RECORDS = _patterns("_* *_version *name_or_path")

CONFIG = _RECORDS + _patterns(
    # Only training reads these.
    "*dropout* *_pdrop *layerdrop initializer_* init_std gradient_checkpointing finetuning_task",
    # How the same numbers are computed, stored or returned.
    "dtype torch_dtype use_bfloat16 torchscript tf_legacy_loss xla_device use_cache output_* return_dict",
    "chunk_size_feed_forward pretraining_tp reorder_and_upcast_attn attn_implementation deterministic_flash_attn",
    "reference_compile repad_logits_with_grad transformers.js_config unsloth_*",
    # Of layers that we do not take, or whose weights are stored either way.
    "summary_* sparse_pred* decoder_bias tie_weights_ tie_word_embeddings sinusoidal_pos_embds",
    # Left by the programs that first trained it. transformers does not read them.
    "directionality pooler_fc_size pooler_num_* pooler_size_per_head pooler_type n_ctx n_special n_positions",
    "predict_special_tokens is_llama_config rope_interleaved task_specific_params language eos_token_ids",
    "add_bias_logits normalize_embedding static_position_embeddings extra_pos_embeddings num_hidden_layers",
    "force_bos_token_to_be_generated do_blenderbot_90_layernorm replacing_rate student_*_layers",
    # Read where the labels, the tokenizer, the special tokens and a cross-encoder's activation are.
    "id2label label2id num_labels problem_type tokenizer_class *_token_id is_encoder_decoder",
    "sentence_transformers sbert_ce_default_activation_function",
)

GENERATION = _RECORDS + _patterns(
    # How the same text is computed or returned.
    "use_cache cache_* max_cache_len *compile* prefill_chunk_size low_memory output_* return_dict_in_generate",
    "*assistant* target_lookbehind prompt_lookup_num_tokens max_matching_ngram_size",
    "num_return_sequences remove_invalid_values",
    # Only groups of beams read this, and they are refused.
    "diversity_penalty",
    # Read where the special tokens are.
    "bos_token_id eos_token_id pad_token_id decoder_start_token_id",
)

TOKENIZER = _RECORDS + _patterns(
    # Where it came from.
    "*_file init_inputs is_local local_files_only backend use_fast from_slow processor_class vocab_size",
    # Of one call that was made before it was saved, or of batches.
    "max_length stride truncation truncation_strategy padding padding_side pad_to_multiple_of pad_token_type_id",
    "return_tensors",
    # Only the tokenizers that transformers once had in Python read these.
    "do_basic_tokenize never_split sp_model_kwargs errors legacy use_default_system_prompt",
    "spaces_between_special_tokens",
    # A user's text never spells a control token here, and a generator follows the second key.
    "split_special_tokens clean_up_tokenization_spaces",
    # Read where the tokenizer, the chat template and the length limit are.
    "tokenizer_class auto_map *_token *_special_tokens added_tokens_decoder extra_ids chat_template",
    "do_lower_case strip_accents tokenize_chinese_chars add_prefix_space trim_offsets",
    "model_max_length max_len model_input_names separate_vocabs",
    # Marian's tokenizer makes a normaliser for the first, and never calls it.
    "source_lang target_lang",
)

SENTENCE_LIBRARY = _RECORDS + _patterns("similarity_fn_name keep_in_fp32_modules")
