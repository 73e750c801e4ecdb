"""seqfw serve"""

import socket
from pathlib import Path

import click

from seqfw import api
from seqfw.commands.arguments import PATH, compute_options
from seqfw.errors import SeqfwError
from seqfw.system.hardware import Device

_POSITIVE = click.IntRange(min=1)


@click.command("serve", context_settings={"show_default": True})
@click.argument("model", type=PATH)
@click.option("--host", default="127.0.0.1", help="0.0.0.0 opens it to the network. There is no login.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 takes a free one.")
@click.option("--max-bytes", type=_POSITIVE, default=8 * 2**20, help="In one request.")
@click.option("--max-inputs", type=_POSITIVE, default=1024, help="In one request.")
@click.option("--max-queue", type=_POSITIVE, default=256, help="Requests that may wait. Others get 503.")
@compute_options
def command(model: Path, host: str, port: int, device: Device, threads: int | None, **limits: int) -> None:
    """Serve an .onnx file over HTTP, with a page to try it."""
    if model.is_dir():
        raise SeqfwError(f"{model} is a folder. Export the run, and serve its .onnx file.")
    import uvicorn

    from seqfw.runtime.server import Limits, create_app

    app = create_app(api.load(model, device=device, threads=threads), Limits(**limits))
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SeqfwError(f"{host}, port {port}: {error.strerror}. Choose another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    click.echo(f"Serving on http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}", err=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, ws="none")).run([listener])
