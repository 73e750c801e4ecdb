"""The server as it is run for real: several files, keys, other protocols, long requests and replaced files."""

import asyncio
import os
import shutil
import signal
import socket
import threading
import time
from pathlib import Path

import httpx
import numpy as np
import openai
import pytest
from tritonclient import http as triton
from tritonclient.utils import InferenceServerException

import toys
from seqfw.serving.reloading import ModelFiles
from seqfw.serving.server import Limits, create_app

KEY = {"Authorization": "Bearer s3cret"}


@pytest.fixture(scope="module")
def served(exported, classifier_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    files = {head: shutil.copy(exported(head)[1], folder / f"{head}.onnx") for head in ("tag", "embed", "lm")}
    files["forecast"] = shutil.copy(toys.FORECASTER, folder)
    files["classify"] = shutil.copy(classifier_file, folder / "classify.onnx")
    with toys.serving(*files.values(), SEQFW_API_KEY="s3cret\r\n") as (_, address):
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
    public = ("/health", "/v2/health/live", "/", "/models/lm/page.js", "/models/lm", "/models/unknown/")
    assert {httpx.get(address + route, follow_redirects=True).status_code for route in public} == {200}
    assert httpx.post(f"{address}/models/forecast/table").status_code == 401


def test_the_openai_client(served):
    address, models = served
    client, texts = openai.OpenAI(base_url=f"{address}/v1", api_key="s3cret"), ["great film", "很好"]
    vectors = np.array([answer["vector"] for answer in models["embed"].predict(texts)])
    for form in ({}, {"encoding_format": "float", "user": "ann"}):
        reply = client.embeddings.create(model="embed", input=texts, **form)
        expected = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        np.testing.assert_allclose([item.embedding for item in reply.data], expected, atol=1e-6)
        assert reply.usage.prompt_tokens == reply.usage.total_tokens == 4
    for wrong, cause in (
        ({"model": "tag"}, "no vector"),
        ({"input": [[1, 2]]}, "Token ids"),
        ({"dimensions": 3}, "shortened"),
        ({"input": ["a", ""]}, "empty"),
        ({"extra_body": {"input_type": "query"}}, "no key 'input_type'"),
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


def triton_client(address):
    return triton.InferenceServerClient(address.removeprefix("http://"))


def triton_texts(*texts):
    return [triton.InferInput("text", [len(texts)], "BYTES").set_data_from_numpy(np.array(texts, object))]


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
def test_triton_parameters_are_settings(served, compression):
    address, models = served
    options = {"parameters": {"max_length": 1}, "request_compression_algorithm": compression}
    result = triton_client(address).infer("lm", triton_texts("one"), headers=dict(KEY), **options)
    [short], [usual] = models["lm"].predict(["one"], max_length=1), models["lm"].predict(["one"])
    assert b"".join(result.as_numpy("pieces")[0]).decode() == short["text"] != usual["text"]


def test_what_the_triton_client_asks_is_followed_or_refused_by_name(served):
    shared = triton.InferRequestedOutput("score")
    shared.set_shared_memory("region", 4)
    for options, cause in (
        ({"parameters": {"max_tokens": 1}}, "max_tokens"),
        ({"sequence_id": 7}, "sequence_id"),
        ({"timeout": 7}, "timeout"),
        ({"outputs": [shared]}, "shared_memory_region"),
        ({"outputs": [triton.InferRequestedOutput("pieces", class_count=2)]}, "class_count"),
    ):
        with pytest.raises(InferenceServerException, match=rf"\[400\].*{cause}"):
            triton_client(served[0]).infer("lm", triton_texts("one"), headers=dict(KEY), **options)


def test_class_count_gives_the_best_classes(served):
    address, models = served
    wanted = [triton.InferRequestedOutput("scores", class_count=2)]
    result = triton_client(address).infer("classify", triton_texts("great", "dull"), outputs=wanted, headers=dict(KEY))
    found = [[text.decode().split(":") for text in row] for row in result.as_numpy("scores")]
    assert [[parts[1:] for parts in row] for row in found] == [
        [["1", "pos"], ["0", "neg"]],
        [["0", "neg"], ["1", "pos"]],
    ]
    expected = [answer["score"] for answer in models["classify"].predict(["great", "dull"])]
    assert [float(row[0][0]) for row in found] == pytest.approx(expected)


@pytest.mark.parametrize("key", ["", " \n", "one\ntwo", "clé"])
def test_a_key_that_no_client_could_send_stops_the_server(classifier_file, monkeypatch, key):
    monkeypatch.setenv("SEQFW_API_KEY", key)
    result = toys.command("serve", classifier_file, "--port", 0)
    assert result.exit_code == 1 and "SEQFW_API_KEY" in result.stderr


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


def test_a_replaced_file_is_picked_up_and_a_broken_one_is_not(classifier_file, exported, tmp_path, caplog):
    files = ModelFiles([path := shutil.copy(classifier_file, tmp_path / "a.onnx")], toys.load)
    for content, head in ((classifier_file.read_bytes()[:999], "classify"), (exported("tag")[1].read_bytes(), "tag")):
        path.write_bytes(content)
        for _ in range(3):
            files.refresh()
        assert files.models["a"].description.head == head
    assert caplog.text.count("goes on serving") == 1


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="finds the workers in /proc")
def test_a_worker_that_dies_is_replaced_and_none_outlives_the_server(classifier_file):
    with toys.serving(classifier_file, "--workers", 2) as (process, address):
        assert httpx.get(f"{address}/health", timeout=60).is_success
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        workers = [int(child) for child in children if "spawn_main" in Path(f"/proc/{child}/cmdline").read_text()]
        assert workers
        for worker in workers:
            os.kill(worker, signal.SIGSTOP)
        time.sleep(1)  # they die while the supervisor waits for an answer to its ping
        for worker in workers:
            os.kill(worker, signal.SIGKILL)
        assert httpx.get(f"{address}/health", timeout=60).is_success
    with pytest.raises(ConnectionError):
        for _ in range(600):
            socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))).close()
            time.sleep(0.1)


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
