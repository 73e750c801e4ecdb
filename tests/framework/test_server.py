import asyncio
import json
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import httpx
import onnx
import pytest
import torch

import toys
from seqfw import SeqfwError
from seqfw.serving.server import Limits, create_app


@asynccontextmanager
async def client_of(model, queue=100):
    app = create_app(model, Limits(max_bytes=2_000_000, max_inputs=8, max_queue=queue))
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://test") as client:
        yield client


def call(model, method, route, **content):
    async def once():
        async with client_of(model) as client:
            return await client.request(method, route, **content)

    return asyncio.run(once())


@pytest.fixture
def model(classifier_file):
    return toys.load(classifier_file)


@pytest.mark.parametrize("head", toys.SPECS)
def test_every_head_answers_as_predict_does(exported, head):
    model, inputs = toys.load(exported(head)[1]), toys.inputs_for(head)
    assert call(model, "POST", "/predict", json={"inputs": inputs}).json() == {"outputs": model.predict(inputs)}
    assert call(model, "GET", "/model").json()["head"] == head
    schema = call(model, "GET", "/openapi.json").json()["paths"]["/predict"]["post"]["requestBody"]
    assert model.description.inputs[-1].name in json.dumps(schema)


def test_settings_reach_the_model(exported):
    model, body = toys.load(exported("lm")[1]), {"inputs": [{"text": "one"}], "settings": {"max_length": 2}}
    assert call(model, "POST", "/predict", json=body).json()["outputs"] == model.predict(["one"], max_length=2)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"inputs": ["a"', 400, "not JSON"),
        (b'{"inputs": ["\xff"]}', 400, "UTF-8"),
        (b'{"inputs": ["\\ud800"]}', 400, "not JSON"),
        (b"[" * 100_000, 400, "recursion"),
        (b'["a"]', 422, '"inputs" is a list'),
        (b'{"inputs": "a"}', 422, '"inputs" is a list'),
        (b'{"inputs": ["a", 3]}', 422, "Input 2: 'text' must be a string"),
        (b'{"inputs": [], "setings": {}}', 422, "Did you mean 'settings'"),
        (b'{"inputs": [], "settings": {"seed": 1}}', 422, "no setting 'seed'"),
        (b'{"inputs": ["%s"]}' % (b"a" * 1_000_001), 422, "data.max_characters"),
        (json.dumps({"inputs": ["a"] * 9}).encode(), 413, "--max-inputs = 8"),
        (b" " * 2_000_001, 413, "--max-bytes"),
    ],
    ids=range(12),
)
def test_a_bad_request_gets_its_cause(model, body, status, cause):
    reply = call(model, "POST", "/predict", content=body)
    assert reply.status_code == status and cause in reply.json()["detail"]


def test_a_body_of_unknown_length_is_limited_too(model):
    async def endless():
        while True:
            yield b" " * 100_000

    assert call(model, "POST", "/predict", content=endless()).status_code == 413


def test_waiting_requests_are_batched_and_a_bad_one_fails_alone_and_a_full_queue_is_refused(model, monkeypatch):
    compute, batches, free = model.compute, [], threading.Event()

    def held(rows, settings):
        batches.append(sorted(row["text"] for row in rows))
        assert free.wait(30) and "poison" not in batches[-1]
        return compute(rows, settings)

    async def scene():
        async with client_of(model, queue=3) as client:
            replies = []
            for text in ("first", "great", "poison", "dull", "late"):
                replies.append(asyncio.create_task(client.post("/predict", json={"inputs": [text]})))
                for _ in range(50):  # lets it reach the queue
                    await asyncio.sleep(0)
            assert (await client.get("/health")).json() == {"status": "ok"}
            free.set()
            return await asyncio.gather(*replies), (await client.get("/metrics")).text

    monkeypatch.setattr(model, "compute", held)
    replies, metrics = asyncio.run(scene())
    assert batches[:2] == [["first"], ["dull", "great", "poison"]]
    assert [reply.status_code for reply in replies] == [200, 200, 500, 200, 503]
    assert [replies[i].json()["outputs"][0]["label"] for i in (1, 3)] == ["pos", "neg"]
    assert 'seqfw_requests_total{status="200"} 3.0' in metrics


def test_the_command_needs_no_torch_and_finishes_what_is_in_flight(classifier_file):
    with toys.serving(classifier_file) as (process, address), ThreadPoolExecutor() as pool:
        assert address.startswith("http://127.0.0.1:")
        assert "default-src 'self'" in httpx.get(address).headers["content-security-policy"]
        taken = toys.command("serve", classifier_file, "--port", address.rpartition(":")[2])
        assert "Choose another --host or --port" in taken.stderr
        body = {"inputs": ["great " * 150_000] * 4}
        reply = pool.submit(httpx.post, f"{address}/predict", json=body, timeout=60)
        while "seqfw_batch_inputs_count 1" not in httpx.get(f"{address}/metrics").text:
            time.sleep(0.005)
        process.send_signal(signal.SIGTERM)
        assert [answer["label"] for answer in reply.result().json()["outputs"]] == ["pos"] * 4
        process.wait(30)


def test_an_older_file_of_untrained_weights_is_refused(tmp_path):
    file = onnx.load(toys.ROOT / "tests" / "release" / "format2" / "forecast.onnx")
    [entry] = [entry for entry in file.metadata_props if entry.key == "seqfw"]
    entry.value = json.dumps(json.loads(entry.value) | {"untrained": True})
    onnx.save(file, tmp_path / "a.onnx")
    with pytest.raises(SeqfwError, match="before its run had stored any weights"):
        toys.load(tmp_path / "a.onnx")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_cuda_is_never_replaced_silently_and_doctor_says_why(classifier_file):
    assert "CUDA cannot be used" in toys.command("predict", classifier_file, "a", "--device", "cuda").stderr
    assert "Running on the CPU" in toys.command("predict", classifier_file, "a").stderr
    facts = json.loads(toys.command("doctor", "--json").stdout)
    assert facts["CPUExecutionProvider"] == "works" and facts["CUDAExecutionProvider"].startswith("no: ")


def test_doctor_finds_the_clash_of_the_two_onnxruntimes(tmp_path):
    for name in ("onnxruntime", "onnxruntime_gpu"):
        (tmp_path / f"{name}-1.0.dist-info").mkdir()
        (tmp_path / f"{name}-1.0.dist-info" / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    result = subprocess.run([sys.executable, "-m", "seqfw", "doctor"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1 and "--force-reinstall --no-deps onnxruntime-gpu" in result.stdout
