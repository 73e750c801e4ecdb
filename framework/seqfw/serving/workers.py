"""Hands the app to uvicorn, which replaces a worker that dies."""

import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.process import BaseProcess
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from seqfw.prediction.file import open_file
from seqfw.serving.connections import StallTimeout
from seqfw.serving.reloading import ModelFiles
from seqfw.serving.server import Limits, create_app
from seqfw.system.hardware import Device


@dataclass(frozen=True)
class Worker:
    paths: tuple[Path, ...]
    device: Device
    threads: int
    limits: Limits
    key: str | None = field(repr=False)
    origins: Sequence[str]
    start_log: Callable[[], None]

    def open(self) -> ModelFiles:
        return ModelFiles(self.paths, partial(open_file, device=self.device, threads=self.threads))

    def app(self, files: ModelFiles | None = None) -> FastAPI:
        self.start_log()
        if parent := multiprocessing.parent_process():
            threading.Thread(target=_end_with, args=[parent], daemon=True).start()
        # A short request takes Python's lock several times, from one that shapes a long answer.
        sys.setswitchinterval(0.0002)
        files = files or self.open()
        files.watch()
        return create_app(files.models, self.limits, self.key, self.origins)


def serve(app: Callable[[], FastAPI], listener: socket.socket, workers: int, grace: int) -> None:
    """`grace` is the seconds from SIGTERM until what is in flight is given up."""
    config = uvicorn.Config(
        app,
        factory=True,
        workers=workers,
        http=StallTimeout,
        ws="none",
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=grace,
        timeout_worker_healthcheck=120,  # a worker may not answer while it loads a large file
    )
    if workers == 1:
        uvicorn.Server(config).run([listener])
    else:
        _Supervisor(config, sockets=[listener]).run()


class _Supervisor(Multiprocess):
    def keep_subprocess_alive(self) -> None:
        # While the worker's end of its pipe is open here too, a ping to a worker that has just died waits out its time.
        for worker in self.processes:
            worker.child_conn.close()
        super().keep_subprocess_alive()


def _end_with(parent: BaseProcess) -> None:
    """uvicorn's workers would outlive a supervisor that is killed, and keep the port."""
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
