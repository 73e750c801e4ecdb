"""The server as it is run for real: several files, keys, other protocols, long requests and replaced files."""

import asyncio
import shutil
import signal
import socket
import threading

import httpx
import numpy as np
import openai
import pytest
from tritonclient import http as triton
from tritonclient.utils import InferenceServerException

import toys
from seqfw.serving.batcher import Batcher, Job
from seqfw.serving.reloading import ModelFiles
from seqfw.serving.server import Limits, create_app

KEY = {"Authorization": "Bearer s3cret"}


@pytest.fixture(scope="module")
def served(exported, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    files = {
        head: shutil.copy(exported(head)[1], folder / f"{head}.onnx") for head in ("tag", "embed", "lm", "forecast")
    }
    with toys.serving(*files.values(), SEQFW_API_KEY="s3cret") as (_, address):
        yield address, {head: toys.load(file) for head, file in files.items()}


def test_each_file_is_served_under_its_name_and_needs_the_key(served):
    address, models = served
    for route, head in (("/models/embed", "embed"), ("/models/tag", "tag"), ("", "tag")):
        reply = httpx.post(f"{address}{route}/predict", json={"inputs": ["Bob"]}, headers=KEY)
        assert reply.json()["outputs"] == models[head].predict(["Bob"])
    assert httpx.post(f"{address}/models/tags/predict", headers=KEY).status_code == 404
    assert "histories" not in httpx.get(f"{address}/models/forecast/model", headers=KEY).text
    for route in ("/model", "/models", "/metrics", "/v2/models/tag", "/v1/models", "/models/tag/model"):
        wrong = ({}, {"Authorization": "Bearer s3cre"}, {"Authorization": "s3cret"})
        assert [httpx.get(address + route, headers=headers).status_code for headers in (*wrong, KEY)] == [401] * 3 + [
            200
        ]
    assert {httpx.get(address + route).status_code for route in ("/health", "/", "/models/lm/page.js")} == {200}


def test_the_openai_client(served):
    address, models = served
    client, texts = openai.OpenAI(base_url=f"{address}/v1", api_key="s3cret"), ["great film", "很好"]
    expected = [answer["vector"] for answer in models["embed"].predict(texts)]
    for form in ({}, {"encoding_format": "float"}):
        assert [
            item.embedding for item in client.embeddings.create(model="embed", input=texts, **form).data
        ] == expected
    for wrong, cause in (
        ({"model": "tag"}, "no vector"),
        ({"input": [[1, 2]]}, "Token ids"),
        ({"dimensions": 3}, "shortened"),
    ):
        with pytest.raises(openai.BadRequestError, match=cause):
            client.embeddings.create(**{"model": "embed", "input": "a"} | wrong)


@pytest.mark.parametrize("binary", [True, False])
def test_the_triton_client(served, binary):
    address, models = served
    client = triton.InferenceServerClient(address.removeprefix("http://"))
    assert client.is_server_ready() and client.is_model_ready("tag", headers=KEY)
    texts = np.array(["Bob saw 加州 😀", ""], object)
    feeds = {"tag": {"text": texts}, "lm": {"text": texts, "max_length": np.array([3])}}
    for name, feed in (feeds | {"forecast": {"series": toys.waves(30)[None].astype(np.float32)}}).items():
        described = client.get_model_metadata(name, headers=KEY)
        types = {item["name"]: item["datatype"] for item in described["inputs"]}
        inputs = [
            triton.InferInput(key, list(x.shape), types[key]).set_data_from_numpy(x, binary) for key, x in feed.items()
        ]
        wanted = None if binary else [triton.InferRequestedOutput(item["name"], False) for item in described["outputs"]]
        result = client.infer(name, inputs, outputs=wanted, headers=dict(KEY))  # the client adds to them
        for item, expected in zip(described["outputs"], models[name].session.run(None, feed), strict=True):
            found = result.as_numpy(item["name"])
            assert found.shape == expected.shape
            assert [x.decode() if isinstance(x, bytes) else x for x in found.flat] == list(expected.flat)
    with pytest.raises(InferenceServerException, match="no input 'series'"):
        client.infer("tag", inputs, headers=dict(KEY))


def test_a_long_request_does_not_hold_up_a_short_one(classifier_file, monkeypatch):
    model, free = toys.load(classifier_file), threading.Event()
    compute = model.compute
    monkeypatch.setattr(
        model,
        "compute",
        lambda rows, settings: (len(rows[0]["text"]) < 99 or free.wait(30)) and compute(rows, settings),
    )

    async def scene():
        transport = httpx.ASGITransport(create_app(model, Limits(10**6, 8, 8)))
        async with httpx.AsyncClient(transport=transport, base_url="http://test") as client:
            long = asyncio.create_task(client.post("/predict", json={"inputs": ["great " * 9000] * 5}))
            await asyncio.sleep(0.05)
            short = await client.post("/predict", json={"inputs": ["dull"]})
            assert not long.done()
            free.set()
            return [answer["label"] for reply in (short, await long) for answer in reply.json()["outputs"]]

    assert asyncio.run(scene()) == ["neg"] + ["pos"] * 5


def test_the_work_of_a_client_that_has_gone_is_dropped(classifier_file):
    async def scene():
        sizes, model = [], toys.load(classifier_file)
        jobs = [
            Job(model, [{"text": "a"}], {}, lambda gone=gone: asyncio.sleep(0, gone), came=0) for gone in (True, False)
        ]
        return await asyncio.gather(*map(Batcher(sizes.append).run, jobs)), sizes

    (dropped, answered), sizes = asyncio.run(scene())
    assert dropped is None and len(answered) == 1 and sizes == [1]


def test_a_replaced_file_is_picked_up_and_a_broken_one_is_not(classifier_file, exported, tmp_path, caplog):
    files = ModelFiles([path := shutil.copy(classifier_file, tmp_path / "a.onnx")], toys.load)
    for content, head in ((classifier_file.read_bytes()[:999], "classify"), (exported("tag")[1].read_bytes(), "tag")):
        path.write_bytes(content)
        for _ in range(3):
            files.refresh()
        assert files.models["a"].description.head == head
    assert caplog.text.count("goes on serving") == 1


def test_workers_answer_and_a_stalled_upload_does_not_outlast_sigterm(classifier_file):
    with toys.serving(classifier_file, "--workers", 2, "--grace", 1) as (process, address):
        assert (
            httpx.post(f"{address}/predict", json={"inputs": ["great"]}, timeout=60).json()["outputs"][0]["label"]
            == "pos"
        )
        with socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2])), timeout=60) as stalled:
            stalled.sendall(b"POST /predict HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 99\r\n\r\n")
            assert b"100" in stalled.recv(99)
            process.send_signal(signal.SIGTERM)
            process.wait(30)
        with pytest.raises(httpx.ConnectError):
            httpx.get(f"{address}/health")
