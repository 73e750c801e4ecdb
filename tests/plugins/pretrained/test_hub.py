"""Downloads, from a small hub that the test serves itself."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import pytest

import families
import seqfw
import toys
from seqfw import SeqfwError

COMMITS = {"main": "a" * 40, "v1": "b" * 40}


class Hub(BaseHTTPRequestHandler):
    """Serves `server.folder` as org/tiny, under each of the revisions."""

    def do_GET(self):
        steps = self.path.partition("?")[0].strip("/").split("/")
        files = {path.name: path.read_bytes() for path in self.server.folder.iterdir()}
        if "tiny" not in steps:
            self.reply(b"{}", 404, {"X-Error-Code": "RepoNotFound"})
        elif "tree" in steps and steps[-1] in COMMITS.values():
            listed = [{"type": "file", "path": name, "size": len(data), "oid": name} for name, data in files.items()]
            self.reply(json.dumps(listed).encode())
        elif "resolve" in steps and steps[-1] not in files:
            self.reply(b"{}", 404, {"X-Error-Code": "EntryNotFound"})
        elif "resolve" in steps and (commit := COMMITS.get(steps[-2], steps[-2])) in COMMITS.values():
            name = steps[-1]
            headers = {"X-Repo-Commit": commit, "ETag": hashlib.sha256(files[name]).hexdigest()}
            self.server.fetched.add(name)
            self.reply(files[name], headers=headers, cut=name == self.server.cut)
        elif "api" in steps and "tree" not in steps:  # as a mirror may, it names a commit whose files it lacks
            self.reply(json.dumps({"id": "org/tiny", "sha": "c" * 40}).encode())
        else:
            self.reply(b"{}", 404, {"X-Error-Code": "RevisionNotFound"})

    do_HEAD = do_GET

    def reply(self, body, status=200, headers=None, cut=False):
        body = body[:100] if cut and self.command == "GET" else body
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *unused):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), Hub)
    server.folder, server.fetched, server.cut = families.make(tmp_path / "tiny", "bert"), set(), None
    (server.folder / "pytorch_model.bin").write_bytes(b"never read")
    address, constants = f"http://127.0.0.1:{server.server_port}", huggingface_hub.constants
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def build(tmp_path, name="org/tiny"):
    return seqfw.build("embed", output=tmp_path / "run", overrides={"representation.model": name}, overwrite=True)


def test_a_revision_is_downloaded_and_recorded(tmp_path, hub, monkeypatch):
    monkeypatch.setattr("seqfw_plugins.pretrained.checkpoint.repository._ANNOUNCED_BYTES", 20_000)
    result = toys.command("import", "org/tiny", "--revision", "v1", "-o", tmp_path / "run")
    assert "Downloading model.safetensors of org/tiny" in result.stderr and COMMITS["v1"] in result.stdout
    description = toys.load(tmp_path / "run").description
    assert description.sources == {"org/tiny": COMMITS["v1"]}
    assert description.spec["representation"]["revision"] == COMMITS["v1"]
    assert COMMITS["v1"] in description.metadata()["seqfw"]
    assert hub.fetched == {"config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"}


def test_with_no_network_only_what_is_cached_is_built(tmp_path, hub, monkeypatch):
    expected = toys.load(build(tmp_path)).predict(["the film"])
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    model = toys.load(build(tmp_path))
    assert model.predict(["the film"]) == expected and model.description.sources == {"org/tiny": COMMITS["main"]}
    with pytest.raises(SeqfwError, match=r"hub cannot be reached.*org/other is not in the cache.*give a folder"):
        build(tmp_path, "org/other")
    next((tmp_path / "cache").rglob("tokenizer_config.json")).unlink()  # its absence must not pass for the defaults
    with pytest.raises(SeqfwError, match=r"tokenizer_config\.json of org/tiny is not in the cache"):
        build(tmp_path)


def test_with_no_network_a_cache_that_another_library_filled_is_not_trusted(tmp_path, hub, monkeypatch):
    huggingface_hub.hf_hub_download("org/tiny", "config.json")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(SeqfwError, match=r"cache does not list the files of org/tiny.*modules\.json"):
        build(tmp_path)


def test_a_download_that_is_cut_short_says_so_and_can_be_repeated(tmp_path, hub):
    hub.cut = "model.safetensors"
    with pytest.raises(SeqfwError, match=r"download of model\.safetensors of org/tiny was cut short.*run this again"):
        build(tmp_path)
    hub.cut = None
    build(tmp_path)
    stored = next((tmp_path / "cache").rglob("model.safetensors")).resolve()
    stored.write_bytes(stored.read_bytes()[:-9])
    with pytest.raises(SeqfwError, match=f"cut short or damaged.*Delete .*{stored.name}"):
        build(tmp_path)
    stored.unlink()
    assert toys.load(build(tmp_path)).description.head == "embed"


def test_a_repository_with_no_config_is_explained(tmp_path, hub):
    (hub.folder / "config.json").unlink()
    with pytest.raises(SeqfwError, match=r"org/tiny has no config\.json"):
        build(tmp_path)


def test_a_pickle_is_never_fetched(tmp_path, hub):
    (hub.folder / "model.safetensors").unlink()
    with pytest.raises(SeqfwError, match=r"only as a pickle \(pytorch_model\.bin\).*save it to a folder"):
        build(tmp_path)
    assert "pytorch_model.bin" not in hub.fetched


@pytest.mark.parametrize(
    ("size", "int8", "message"),
    [
        (40_000_000, False, r"takes 2\.6 GB, and one ONNX file holds 2 GB at most\. Add --int8, .* 0\.6 GB"),
        (160_000_000, False, r"takes 2\.6 GB even with --int8.*smaller"),
        (160_000_000, True, r"takes 2\.6 GB even with --int8.*smaller"),
    ],
)
def test_a_model_over_2_gb_is_refused_before_its_weights_are_fetched(tmp_path, hub, size, int8, message):
    families.edit(hub.folder / "config.json", vocab_size=size)
    with pytest.raises(SeqfwError, match=message):
        seqfw.import_model("org/tiny", tmp_path / "large.onnx", int8=int8)
    assert hub.fetched == {"config.json"}


@pytest.mark.parametrize(
    ("name", "revision", "message"),
    [
        ("org/other", None, "no folder org/other, and no model of that name"),
        ("./no/such/folder", None, "neither a folder nor a Hugging Face name"),
        ("org/tiny", "v9", "has no revision 'v9'"),
        (".", "v1", "is a folder, so it has no revision"),
        (".", None, r"has no config\.json"),
    ],
)
def test_a_wrong_name_is_explained(tmp_path, hub, monkeypatch, name, revision, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SeqfwError, match=message):
        seqfw.import_model(name, tmp_path / "run", revision=revision)
