"""The options that the representation shares with its tokenizer."""

from typing import Literal

from pydantic import Field, model_validator

from seqfw_plugins.pretrained.checkpoint.checkpoint import CheckpointOptions


class PretrainedOptions(CheckpointOptions):
    unit: Literal["token", "word", "piece", "text"] = "token"
    """What gets a vector: each of the tokenizer's tokens or each of the checkpoint's own words, each piece, or the
    text."""
    pieces: Literal["first", "mean"] = "first"
    """A token's or a word's vector: its first piece's, as a checkpoint's own head expects, or the mean of all."""
    frozen: bool = False
    """Leave the encoder as it is."""
    window: int = Field(384, ge=16)
    """The most pieces that are read at once, unless the checkpoint takes fewer."""
    sentence_modules: bool = True
    """Where the unit is the text and the checkpoint is sentence-transformers', give that library's vector. A text is
    then cut at `max_length`, and not read in windows."""
    max_length: int | None = Field(None, ge=8)
    """With sentence modules, the most pieces that are read. By default, the checkpoint's own limit."""
    prompt: str | None = None
    """Where the unit is the text, this is put before each. By default, the checkpoint's default prompt."""
    prompt_name: str | None = None
    """One of the checkpoint's prompts, such as `query`, in place of `prompt`."""

    @model_validator(mode="after")
    def _one_prompt_for_a_text(self) -> "PretrainedOptions":
        if self.prompt is not None and self.prompt_name:
            raise ValueError("give prompt or prompt_name, not both")
        if (self.prompt or self.prompt_name) and self.unit != "text":
            raise ValueError("a prompt needs unit=text")
        return self
