"""Beams and constraints, against transformers' `generate`."""

import random

import pytest
import torch
import transformers

import families
import seqfw
import toys
from seqfw import SeqfwError
from seqfw_plugins.parts.searches.beam import Beam
from seqfw_plugins.pretrained.checkpoint.generation import ConstraintConfig
from seqfw_plugins.pretrained.generator.beam import PooledBeam
from seqfw_plugins.pretrained.generator.constraints import Constraints

PROMPTS = ["The film was", "a", "Who saw 电影 😀?", "Ann Lee and Bob saw the dull plot in France, and didn't like it."]


class Theirs:
    def __init__(self, checkpoint):
        self.has_encoder = transformers.AutoConfig.from_pretrained(checkpoint).is_encoder_decoder
        loader = transformers.AutoModelForSeq2SeqLM if self.has_encoder else transformers.AutoModelForCausalLM
        self.model = loader.from_pretrained(checkpoint)
        self.cutter = transformers.AutoTokenizer.from_pretrained(checkpoint)

    def ids(self, prompt, **settings):
        """Without the end token."""
        given = torch.tensor([self.cutter(prompt)["input_ids"]])
        made = self.model.generate(given, attention_mask=torch.ones_like(given), **settings)[0].tolist()
        ends = torch.tensor(settings.get("eos_token_id", self.model.generation_config.eos_token_id))
        return [index for index in made[1 if self.has_encoder else given.shape[1] :] if index not in ends]

    def texts(self, **settings):
        return [self.cutter.decode(self.ids(prompt, **settings), skip_special_tokens=True) for prompt in PROMPTS]


def texts(model, **settings):
    return [answer["text"] for answer in model.predict(PROMPTS, **settings)]


def imported(checkpoint, overrides=None):
    return toys.load(seqfw.import_model(checkpoint, checkpoint.parent / "run", overwrite=True, overrides=overrides))


def random_config(chance, usual):
    """Tokens that the model writes of itself are the ones that end its texts, and that are banned."""
    ends = chance.sample(sorted(set(usual)), chance.choice([1, 1, 2]))
    start = chance.randrange(len(usual) - 2)
    constraints = {
        "repetition_penalty": chance.choice([0.7, 1.6]),
        "no_repeat_ngram_size": chance.randint(1, 3),
        "min_length": chance.randint(3, 9),
        "min_new_tokens": chance.randint(0, 5),
        "bad_words_ids": [usual[start : start + 3], usual[:2], [chance.choice(usual)], ends[:1]],
        "suppress_tokens": [index for index in usual[-1:] if index not in ends],
        "begin_suppress_tokens": usual[:2],
        "forced_bos_token_id": min(set(range(3, 99)) - set(usual)),
        "forced_eos_token_id": ends[0],
    }
    search = {
        "num_beams": chance.randint(2, 4),
        "length_penalty": chance.choice([0.0, 0.6, 1.0, 2.0]),
        "early_stopping": chance.choice([True, False, "never"]),
        "renormalize_logits": chance.random() < 0.3,
    }
    chosen = {key: value for key, value in constraints.items() if value and chance.random() < 0.4}
    return ends, chosen, search if chance.random() < 0.75 else {}


@pytest.mark.parametrize("family", ["gpt2", "t5"])
def test_any_mix_of_keys_writes_what_transformers_does(generator, family):
    checkpoint, run = generator(family)
    model, theirs, chance = seqfw.load(run, device="cpu"), Theirs(checkpoint), random.Random(0)
    head, greedy = model.head, model.head.search
    usual = [index for prompt in PROMPTS for index in theirs.ids(prompt, max_new_tokens=6, no_repeat_ngram_size=1)]
    for _ in range(10):
        ends, constraints, search = random_config(chance, usual)
        head.generator.ends, head.other_ends, head.search = ends, torch.tensor(ends[1:]).long(), greedy
        head.constraints = Constraints(ConstraintConfig(**constraints), ends, head.generator.network.vocabulary)
        if search:
            stops, head.renormalises = search["early_stopping"], search["renormalize_logits"]
            options = {"beam_size": search["num_beams"], "length_penalty": search["length_penalty"]}
            head.search = PooledBeam(Beam.Options(**options, early_stop=stops is True), ends, stops == "never")
        settings = constraints | search | {"eos_token_id": ends}
        assert texts(model, max_length=8) == theirs.texts(max_new_tokens=8, **settings), settings


def test_an_old_config_is_followed_and_the_users_settings_win(tmp_path):
    checkpoint = families.make_generator(tmp_path / "t5", "t5")
    (checkpoint / "generation_config.json").unlink()
    keys = {"num_beams": 3, "length_penalty": 2.0, "no_repeat_ngram_size": 2, "repetition_penalty": 1.5}
    families.edit(checkpoint / "config.json", max_length=9, **keys)
    theirs = Theirs(checkpoint)
    assert texts(imported(checkpoint)) == theirs.texts() != theirs.texts(num_beams=1)
    own = {"head.search.beam_size": 2, "representation.no_repeat_ngram_size": 1}
    assert texts(imported(checkpoint, own)) == theirs.texts(num_beams=2, no_repeat_ngram_size=1) != theirs.texts()
    assert texts(imported(checkpoint, {"head.search": "sample", "head.search.temperature": 0})) == theirs.texts(
        num_beams=1
    )
    with pytest.raises(SeqfwError, match="has num_beams, which this spec does not follow"):
        seqfw.build("translate-pretrained", output=tmp_path / "a", overrides={"representation.model": str(checkpoint)})


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"num_beams": 4, "do_sample": True}, "has do_sample with num_beams"),
        ({"num_beams": 4, "num_beam_groups": 2}, "has num_beam_groups=2"),
        ({"encoder_no_repeat_ngram_size": 3}, "has encoder_no_repeat_ngram_size=3"),
        ({"force_words_ids": [[5]]}, "has force_words_ids="),
        ({"bad_words_ids": [[5, 9999]]}, "has bad_words_ids with the id 9999"),
    ],
)
def test_what_is_not_implemented_is_refused_before_the_weights_are_read(generator, tmp_path, setting, message):
    (tmp_path / "t5").mkdir()
    (tmp_path / "t5" / "config.json").write_bytes((generator("t5")[0] / "config.json").read_bytes())
    families.edit(tmp_path / "t5" / "generation_config.json", **setting)
    with pytest.raises(SeqfwError, match=f"{message}.*ignore_keys"):
        imported(tmp_path / "t5")
