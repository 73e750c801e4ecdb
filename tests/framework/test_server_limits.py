"""Every route is limited, costed, queued and cancelled in the same way."""

import asyncio
import gzip
import json
import logging
import socket
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import httpx
import pytest
import uvicorn

import toys
from seqfw.prediction.file import RUN_OPTIONS
from seqfw.prediction.pieces import PIECE
from seqfw.serving.connections import StallTimeout
from seqfw.serving.server import Limits, create_app

LIMITS = Limits(max_bytes=2_000_000, max_inputs=1024, max_queue=8)
INFER = "/v2/models/model/infer"


def send(app, route, method="POST", **content):
    async def once():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://test") as client:
            return await client.request(method, route, **content)

    return asyncio.run(once())


def post(model, route, **content):
    return send(create_app(model, LIMITS), route, **content)


def body_for(route, texts, **settings):
    if route == INFER:
        tensor = {"name": "text", "datatype": "BYTES", "shape": [len(texts)], "data": texts}
        return {"inputs": [tensor], "parameters": settings}
    return {"inputs": texts, "settings": settings} if route == "/predict" else {"input": texts}


@contextmanager
def listening(model):
    """The port of a server in this process."""
    server = uvicorn.Server(uvicorn.Config(create_app(model, LIMITS), http=StallTimeout, ws="none", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("It never happened.")


@pytest.mark.parametrize(
    ("head", "route", "count", "settings"),
    [
        ("lm", "/predict", 1024, {"max_length": 256}),
        ("lm", "/predict", 1, {"max_length": 256}),
        ("lm", "/predict", 300, {}),
        ("lm", INFER, 1024, {"max_length": 256}),
        ("embed", "/v1/embeddings", 1024, {}),
    ],
)
def test_much_work_holds_up_no_short_request_and_stops_with_its_client(exported, head, route, count, settings):
    model, batches, stops = toys.load(exported(head)[1]), [], []
    compute = model.compute

    def held_until_stopped(rows, settings):
        if rows[0]["text"] == "one":
            return compute(rows, settings)
        batches.append(len(rows))
        wait_until(lambda: RUN_OPTIONS.get().terminate)
        try:
            return compute(rows, settings)
        except Exception as error:
            stops.append(str(error))
            raise

    model.compute = held_until_stopped
    with listening(model) as port:
        address = f"http://127.0.0.1:{port}"
        with closing(HTTPConnection("127.0.0.1", port)) as long:
            long.request("POST", route, json.dumps(body_for(route, ["red"] * count, **settings)))
            wait_until(lambda: batches)
            assert httpx.post(address + route, json=body_for(route, ["one"]), timeout=20).status_code == 200
        wait_until(lambda: stops and 'status="499"' in httpx.get(f"{address}/metrics").text)
    assert len(batches) == 1 and "terminate" in stops[0]


def test_a_waiting_request_leaves_the_queue_with_its_client_and_a_patient_one_is_kept(classifier_file, monkeypatch):
    monkeypatch.setattr(StallTimeout, "seconds", 1)
    model, seen, free = toys.load(classifier_file), [], threading.Event()
    compute = model.compute
    model.compute = lambda rows, settings: seen.extend(rows) or (free.wait(30) and compute(rows, settings))
    with listening(model) as port, closing(HTTPConnection("127.0.0.1", port)) as patient:
        patient.request("POST", "/predict", '{"inputs": ["great"]}')
        wait_until(lambda: seen)
        with closing(HTTPConnection("127.0.0.1", port)) as hasty:
            hasty.request("POST", "/predict", '{"inputs": ["dull"]}')
            wait_until(lambda: "seqfw_queue_requests 1" in httpx.get(f"http://127.0.0.1:{port}/metrics").text)
        wait_until(lambda: "seqfw_queue_requests 0" in httpx.get(f"http://127.0.0.1:{port}/metrics").text)
        time.sleep(2.1 * StallTimeout.seconds)
        free.set()
        assert patient.getresponse().status == 200
    assert seen == [{"text": "great"}]


@pytest.mark.parametrize(
    ("sent", "trickle"),
    [
        (b"", b""),
        (b"POST /predict HTTP/1.1\r\nHost: a", b""),
        (b"POST /predict HTTP/1.1\r\nHost: a", b"a"),
        (b"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: 9999\r\n\r\n", b""),
        (b"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: 9999\r\n\r\n", b" "),
        (b"GET /health HTTP/1.1\r\nHost: a\r\n\r\n", b"\r\n"),
        (b"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: 99999999\r\n\r\n", b" " * 2000),
    ],
    ids=["silent", "in headers", "slow headers", "in body", "slow body", "after a reply", "after a refusal"],
)
def test_a_stalled_connection_is_dropped(classifier_file, monkeypatch, sent, trickle):
    def is_dropped():
        try:
            client.sendall(trickle)
            return client.recv(9999) == b""
        except OSError as error:
            return isinstance(error, ConnectionError)

    monkeypatch.setattr(StallTimeout, "seconds", 0.1)
    with listening(toys.load(classifier_file)) as port, socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(sent)
        client.settimeout(0.05)
        assert any(is_dropped() for _ in range(400))


def test_a_long_text_is_tagged_in_pieces_through_v2_too(exported):
    model, lengths = toys.load(exported("tag")[1]), []
    texts = ["Bob saw Paris . " * 2500, "Bob", " " * 40_000]
    expected, compute = model.predict(texts), model.compute
    model.compute = lambda rows, settings: lengths.append(len(rows[0]["text"])) or compute(rows, settings)
    outputs = {item["name"]: item for item in post(model, INFER, json=body_for(INFER, texts)).json()["outputs"]}
    assert max(lengths) < 2 * PIECE
    assert outputs["length"]["data"] == [len(answer["tokens"]) for answer in expected] == [10_000, 1, 0]
    assert outputs["offsets"]["shape"] == [3, 10_000, 2]
    assert outputs["tags"]["data"][:10_001] == [token["tag"] for answer in expected for token in answer["tokens"]]
    assert outputs["offsets"]["data"][:20_000:2] == [token["start"] for token in expected[0]["tokens"]]


@pytest.mark.parametrize(
    ("tensor", "status", "cause"),
    [
        ({"name": "text", "datatype": "BYTES", "shape": [10**9], "data": []}, 413, "--max-inputs"),
        ({"name": "text", "datatype": "BYTES", "shape": [1], "data": ["a" * 1_000_001]}, 413, "Padded"),
        ({"name": "text", "datatype": "BYTES", "shape": [1], "data": [3]}, 400, "does not fit"),
        ({"name": "max_length", "datatype": "INT64", "shape": [1], "data": [2.5]}, 400, "does not fit"),
        ({"name": "text", "datatype": "BYTES", "shape": [1], "contents": ["a"]}, 400, "contents"),
    ],
)
def test_a_tensor_is_checked_before_it_is_used(exported, tensor, status, cause):
    reply = post(toys.load(exported("lm")[1]), INFER, json={"inputs": [tensor]})
    assert reply.status_code == status and cause in reply.json()["error"]


@pytest.mark.parametrize("route", ["/table", "/predict", INFER, "/v1/embeddings"])
@pytest.mark.parametrize("headers", [{}, {"Content-Encoding": "gzip"}])
def test_the_limit_holds_for_the_unpacked_body(route, headers):
    model, packed = toys.load(toys.FORECASTER), gzip.compress(b"1\n" * LIMITS.max_bytes)
    assert post(model, route, content=packed, headers=headers).status_code == 413
    assert post(model, route, content=gzip.compress(packed), headers=headers).status_code == 400


def test_a_table_is_limited_and_counted_as_other_inputs_are():
    model = toys.load(toys.FORECASTER)
    app = create_app(model, Limits(10**6, max_inputs=2, max_queue=8))
    header, rows = ",".join(toys.WAVES), [",".join(map(str, row)) for row in toys.waves(30)]
    table = "\n".join([header, *rows]).encode()
    assert send(app, "/table", content=gzip.compress(table)).json() == send(app, "/table", content=table).json()
    three = "\n".join([f"id,{header}", *(f"{name},{row}" for name in "abc" for row in rows)])
    assert send(app, "/table", content=three).status_code == 413
    assert send(app, "/table", content=b"PK\3\4\0").status_code == 422
    assert 'seqfw_requests_total{status="200"} 2.0' in send(app, "/metrics", "GET").text


@pytest.mark.parametrize("route", ["/predict", INFER, "/v1/embeddings"])
def test_each_500_has_its_cause_in_the_log(exported, route, caplog):
    model = toys.load(exported("embed")[1])
    model.compute = lambda rows, settings: {}["the cause"]
    assert [post(model, route, json=body_for(route, ["a"])).status_code for _ in range(2)] == [500, 500]
    assert [record.name for record in caplog.records if record.levelno == logging.ERROR] == ["uvicorn.error"] * 2
    assert caplog.text.count("KeyError: 'the cause'") == 2


def test_openapi_follows_a_replaced_model(exported):
    app = create_app(models := {"a": toys.load(exported("tag")[1])}, LIMITS)
    assert "max_length" not in send(app, "/openapi.json", "GET").text
    models["a"] = toys.load(exported("lm")[1])
    document = send(app, "/openapi.json", "GET").json()
    assert document["info"]["title"] == "seqfw: lm" and "max_length" in json.dumps(document)
