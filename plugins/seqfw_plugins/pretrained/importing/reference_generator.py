"""What transformers writes for a checkpoint that generates."""

from typing import Any

import torch

from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint
from seqfw_plugins.pretrained.generator.beam import PooledBeam
from seqfw_plugins.pretrained.generator.head import GeneratorHead
from seqfw_plugins.pretrained.importing.reference import load_with_transformers, quiet_transformers


class ReferenceGenerator:
    """transformers' tokenizer and model, from the files that `head` was built from."""

    def __init__(self, checkpoint: Checkpoint, head: GeneratorHead) -> None:
        self.head = head
        loader = "AutoModelForSeq2SeqLM" if head.has_encoder else "AutoModelForCausalLM"
        self.model, self.tokenizer = load_with_transformers(checkpoint, loader)
        config, ignored = self.model.generation_config, head.generator.options.ignore_keys
        if "clean_up_tokenization_spaces" in ignored:
            self.tokenizer.clean_up_tokenization_spaces = False
        for key in ignored:
            setattr(config, key, None)
        options, search = head.generator.options, head.search.options
        ours = {"repetition_penalty": head.settings.get("repetition_penalty")}
        if isinstance(head.search, PooledBeam):
            ours |= {"num_beams": search.beam_size, "length_penalty": search.length_penalty}
            ours |= {"early_stopping": search.early_stop}
        chosen = {key: value for key, value in ours.items() if getattr(config, key) is None}
        chosen |= {"min_new_tokens": options.min_length, "no_repeat_ngram_size": options.no_repeat_ngram_size}
        for key, value in chosen.items():  # the user's own choices
            if value is not None:
                setattr(config, key, value)

    def prompt(self, text: str) -> list[int]:
        head, options = self.head, self.head.generator.options
        if head.is_chat:
            messages = [{"role": "system", "content": options.system}] * (options.system is not None)
            messages.append({"role": "user", "content": options.prompt + text})
            chosen = {} if options.thinking is None else {"enable_thinking": options.thinking}
            return list(self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, **chosen)["input_ids"])
        ids = list(self.tokenizer(options.prompt + text, verbose=False)["input_ids"])
        return ids if head.has_encoder else ids + head.frame.after

    def answer(self, text: str, length: int) -> dict[str, Any]:
        """The ids of the `prompt` and of the answer, the log probability of each of the latter, and their `text`."""
        prompt = torch.tensor([self.prompt(text)])
        likeliest = {"do_sample": False, "num_return_sequences": 1, "max_new_tokens": length}  # no two draw alike
        with quiet_transformers():
            made = self.model.generate(prompt, **likeliest, attention_mask=torch.ones_like(prompt))
            start = 1 if self.head.has_encoder else prompt.shape[1]
            ids, read = made[0, start:].tolist(), made[:, :-1]
            before_the_end = [index for index in ids if index not in self.head.generator.ends]
            spelt = self.tokenizer.decode(before_the_end, skip_special_tokens=True)
            outputs = self.model(prompt, decoder_input_ids=read) if self.head.has_encoder else self.model(read)
        logs = outputs.logits[0, start - 1 :].log_softmax(1)[range(len(ids)), ids].tolist()
        return {"prompt": prompt[0].tolist(), "ids": ids, "logs": logs, "text": spelt}
