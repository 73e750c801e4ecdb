"""The processes that serve one socket."""

import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path

import uvicorn

from seqfw.runtime.file import open_file
from seqfw.serving.keys import KEY_VARIABLE
from seqfw.serving.reloading import ModelFiles
from seqfw.serving.server import Limits, create_app
from seqfw.system.hardware import Device


@dataclass(frozen=True)
class Worker:
    paths: tuple[Path, ...]
    device: Device
    threads: int
    limits: Limits
    grace: int
    """Seconds from SIGTERM until what is in flight is given up."""

    def open(self) -> ModelFiles:
        return ModelFiles(self.paths, partial(open_file, device=self.device, threads=self.threads))

    def serve(self, files: ModelFiles, listener: socket.socket) -> None:
        files.watch()
        sys.setswitchinterval(
            0.0002
        )  # a short request takes Python's lock several times, from one that shapes a long answer
        app = create_app(files.models, self.limits, os.environ.get(KEY_VARIABLE))
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=self.grace
        )
        uvicorn.Server(config).run([listener])


def serve_in_processes(worker: Worker, listener: socket.socket, count: int, prepare: Callable[[], None]) -> None:
    """A process that dies is replaced. Each calls `prepare` first."""

    def started() -> multiprocessing.process.BaseProcess:
        process = multiprocessing.get_context("spawn").Process(target=_work, args=(worker, listener, prepare))
        process.start()
        return process

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    processes = [started() for _ in range(count)]
    try:
        while True:
            wait([process.sentinel for process in processes])
            threading.Event().wait(1)  # or one that cannot start would take a whole core
            processes = [process if process.is_alive() else started() for process in processes]
    finally:
        listener.close()
        for process in processes:
            process.terminate()
        for process in processes:
            process.join(worker.grace + 1)
            process.kill()


def _work(worker: Worker, listener: socket.socket, prepare: Callable[[], None]) -> None:
    def follow_the_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    prepare()
    threading.Thread(target=follow_the_parent, daemon=True).start()
    worker.serve(worker.open(), listener)
