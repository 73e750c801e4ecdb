"""What transformers writes for a checkpoint that generates."""

from typing import Any

import torch

from seqfw_plugins.pretrained.checkpoint.checkpoint import Checkpoint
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
        if "repetition_penalty" in ignored or not config.repetition_penalty:  # the user's, if there is one
            config.repetition_penalty = float(head.settings.get("repetition_penalty", 1.0))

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
        wanted = {"output_logits": True, "return_dict_in_generate": True, "attention_mask": torch.ones_like(prompt)}
        with quiet_transformers():
            made = self.model.generate(prompt, **likeliest, **wanted)
            ids = made.sequences[0, -len(made.logits) :].tolist()
            before_the_end = [index for index in ids if index not in self.head.generator.ends]
            spelt = self.tokenizer.decode(before_the_end, skip_special_tokens=True)
        logs = [logits.log_softmax(1)[0, index].item() for logits, index in zip(made.logits, ids, strict=True)]
        return {"prompt": prompt[0].tolist(), "ids": ids, "logs": logs, "text": spelt}
