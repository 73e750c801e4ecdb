"""Qwen 2, Qwen 3 and Llama 3, against transformers. Each import compares ids, odds and texts too."""

import random

import numpy as np
import pytest
import sentence_transformers
import torch
import transformers

import chat_models
import families
import seqfw
import toys
from seqfw import SeqfwError

_DRAW = random.Random(0)
_RANGES = [(0x20, 0x7F), (0xA0, 0x500), (0x900, 0xF00), (0x2000, 0x2100), (0x3040, 0x5000), (0x1F600, 0x1F640)]
PROMPTS = ["The film WAS 12345 great, DIDN'T it?", "电影很好，差。", " \n cafe\u0301 the\n\n  mill!\n\t", " ", ""]
PROMPTS += ["".join(chr(_DRAW.randrange(*_DRAW.choice(_RANGES))) for _ in range(12)) for _ in range(3)]


@pytest.fixture
def checkpoint(once):
    return lambda family: once(f"chat-{family}", lambda folder: chat_models.make(folder, family))


def written(folder, system=None, template=None, **settings):
    cutter = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    for prompt in PROMPTS:
        messages = [{"role": "system", "content": system}] * bool(system) + [{"role": "user", "content": prompt}]
        ids = cutter.apply_chat_template(messages, add_generation_prompt=True, **template or {})["input_ids"]
        made = model.generate(torch.tensor([ids]), max_new_tokens=8, **settings)[0, len(ids) :]
        yield cutter.decode(made, skip_special_tokens=True)


def texts(path, **settings):
    return [answer["text"] for answer in toys.load(path).predict(PROMPTS, max_length=8, **settings)]


@pytest.mark.parametrize("name", ["run", pytest.param("model.onnx", marks=pytest.mark.slow)])
@pytest.mark.parametrize("family", ["qwen2", "qwen3", "llama"])
def test_greedy_text_is_that_of_transformers(checkpoint, tmp_path, family, name):
    system = " Be brief.\n"
    path = seqfw.import_model(checkpoint(family), tmp_path / name, overrides={"representation.system": system})
    assert texts(path) == list(written(checkpoint(family), system))


@pytest.mark.parametrize("family", ["qwen3", "llama"])
def test_beams_give_the_text_of_transformers(tmp_path, family):
    folder = chat_models.make(tmp_path / "checkpoint", family)
    families.edit(folder / "generation_config.json", num_beams=3)
    assert texts(seqfw.import_model(folder, tmp_path / "run")) == list(written(folder))


def test_qwens_older_files_its_sampling_and_an_answer_with_no_thinking(tmp_path):
    folder = chat_models.make(tmp_path / "checkpoint", "qwen3")
    cutter = transformers.AutoTokenizer.from_pretrained(folder)
    added = {index: token.__getstate__() for index, token in cutter.added_tokens_decoder.items()}
    families.edit(folder / "tokenizer_config.json", added_tokens_decoder=added)
    cutter.backend_tokenizer.model.save(str(folder))
    (folder / "tokenizer.json").unlink()
    sampling = {"temperature": 0.7, "top_k": 20, "top_p": 0.8, "repetition_penalty": 1.1}
    families.edit(folder / "generation_config.json", do_sample=True, **sampling)
    run = seqfw.import_model(folder, tmp_path / "run", overrides={"representation.thinking": False})
    assert toys.load(run).description.settings.items() >= sampling.items()
    assert texts(run, temperature=0) == list(written(folder, template={"enable_thinking": False}, do_sample=False))


@pytest.mark.parametrize("name", ["run", pytest.param("model.onnx", marks=pytest.mark.slow)])
def test_a_decoder_embeds_as_sentence_transformers_does(tmp_path, name):
    folder = chat_models.make_embedder(tmp_path / "checkpoint")
    path = seqfw.import_model(folder, tmp_path / name, overrides={"representation.prompt_name": "query"})
    expected = sentence_transformers.SentenceTransformer(str(folder), device="cpu").encode(PROMPTS, prompt_name="query")
    np.testing.assert_allclose([answer["vector"] for answer in toys.load(path).predict(PROMPTS)], expected, atol=1e-4)


def test_a_decoder_that_embeds_gives_its_pieces_to_a_static_model(tmp_path):
    folder = chat_models.make_embedder(tmp_path / "checkpoint")
    run = seqfw.build("embed-static", output=tmp_path / "run", overrides={"representation.model": str(folder)})
    film, same, other = np.array([answer["vector"] for answer in toys.load(run).predict(["film", "Film", "river"])])
    assert film @ same == pytest.approx(1) and film @ other < 0.99


@pytest.mark.parametrize("key", [{"use_sliding_window": True}, {"rope_scaling": {"rope_type": "yarn", "factor": 4.0}}])
def test_what_is_not_implemented_is_refused_by_name(tmp_path, key):
    families.edit(tmp_path / "checkpoint/config.json", model_type="qwen2", **key)
    with pytest.raises(SeqfwError, match=next(iter(key))):
        seqfw.import_model(tmp_path / "checkpoint", tmp_path / "run")
