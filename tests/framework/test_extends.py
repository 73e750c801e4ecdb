"""A spec that builds on another."""

import pytest

import toys
from seqfw import SeqfwError
from seqfw.spec import load_spec
from seqfw.spec.files import read_spec


@pytest.mark.parametrize(("name", "base"), [("lm", "lm-lstm"), ("qa", "qa-pretrained")])
def test_a_recipe_equals_the_one_that_it_names(name, base):
    assert read_spec(name, toys.registry()) == read_spec(base, toys.registry())


def test_tables_merge_unless_their_type_changes(tmp_path):
    (tmp_path / "base.toml").write_text('extends = "classify-lstm"\nencoder.hidden = 7\ntune."train.epochs" = [1]')
    (tmp_path / "mine.toml").write_text('extends = "base.toml"\nrepresentation.type = "char-cnn"')
    table, _ = read_spec(tmp_path / "mine.toml", toys.registry())
    assert table["encoder"] == {"type": "recurrent", "cell": {"type": "lstm"}, "hidden": 7, "bidirectional": True}
    assert table["representation"] == {"type": "char-cnn"}
    assert table["tune"] == {"train.epochs": [1]}
    assert load_spec({"extends": "tag", "train": {"epochs": 2}}, {}, toys.registry()).train.epochs == 2


@pytest.mark.parametrize(
    ("value", "message"),
    [('"mine.toml"', "leads back"), ('"taag"', "Did you mean 'tag'"), ('"no.toml"', "no such spec"), ("1", "must be")],
)
def test_a_wrong_base_is_refused(tmp_path, value, message):
    (tmp_path / "mine.toml").write_text(f"extends = {value}")
    with pytest.raises(SeqfwError, match=message):
        load_spec(tmp_path / "mine.toml", {}, toys.registry())


def test_show_fills_in_the_base():
    assert "hidden = 256" in toys.command("plugins", "show", "recipe", "lm").stdout
