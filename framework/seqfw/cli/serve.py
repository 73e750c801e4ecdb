"""seqfw serve"""

import ipaddress
import logging
import re
import socket
from functools import partial
from pathlib import Path

import click

from seqfw.cli.arguments import PATH, compute_options
from seqfw.cli.group import log_to_standard_error
from seqfw.errors import SeqfwError
from seqfw.system.hardware import Device, usable_cores

log = logging.getLogger(__name__)

_POSITIVE = click.IntRange(min=1)
_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://([a-z0-9_.-]+|\[[0-9a-f:]+\])(:[0-9]+)?")


def _origins(ctx: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> list[str]:
    """As a browser writes them: in lower case, with no last slash and no default port."""
    origins = [origin.lower().removesuffix("/") for origin in given]
    for origin in origins:
        if not _ORIGIN.fullmatch(origin):
            raise click.BadParameter(f"{origin!r} is not a scheme and a host alone, as https://example.com is.")
    return [origin.removesuffix({"http": ":80", "https": ":443"}.get(origin.split(":")[0], "")) for origin in origins]


@click.command("serve", context_settings={"show_default": True})
@click.argument("model", type=PATH, nargs=-1, required=True)
@click.option("--host", default="127.0.0.1", help="0.0.0.0 opens it to the network. Then set SEQFW_API_KEY.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 takes a free one.")
@click.option(
    "--allow-origin",
    "origins",
    multiple=True,
    metavar="URL",
    callback=_origins,
    help="A site whose pages may read the answers, or * for any. Repeat it for more.",
)
@click.option("--workers", type=_POSITIVE, default=1, help="Processes. Each holds every model.")
@click.option("--grace", type=_POSITIVE, default=10, help="Seconds that SIGTERM waits for what is in flight.")
@click.option("--max-bytes", type=_POSITIVE, default=8 * 2**20, help="In one request.")
@click.option("--max-inputs", type=_POSITIVE, default=1024, help="In one request.")
@click.option("--max-queue", type=_POSITIVE, default=256, help="Requests that may wait. Others get 503.")
@compute_options
def command(
    model: tuple[Path, ...],
    host: str,
    port: int,
    origins: list[str],
    workers: int,
    grace: int,
    device: Device,
    threads: int | None,
    **limits: int,
) -> None:
    """Serve .onnx files over HTTP, with a page to try each."""
    for number, path in enumerate(model):
        if path.is_dir():
            raise SeqfwError(f"{path} is a folder. Export the run, and serve its .onnx file.")
        if path.stem in [other.stem for other in model[:number]]:
            raise SeqfwError(f"Two files are named {path.stem}, and a model is served under its name. Rename one.")
    from seqfw.serving.keys import KEY_VARIABLE, read_key
    from seqfw.serving.service import Limits
    from seqfw.serving.workers import Worker, serve

    key, threads = read_key(), threads or max(usable_cores() // workers, 1)
    worker = Worker(model, device, threads, Limits(**limits), key, origins, log_to_standard_error)
    files, listener = worker.open(), _listen(host, port)
    address, port = listener.getsockname()[:2]
    click.echo(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}", err=True)
    if not (ipaddress.ip_address(address).is_loopback or key):
        log.warning(f"Anyone who can reach {host} can use this server. To ask for a key, set {KEY_VARIABLE}.")
    app = partial(worker.app, files if workers == 1 else None)
    del files  # with several workers, they were opened only to find a fault early
    serve(app, listener, workers, grace)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise SeqfwError(f"{host}, port {port}: {error.strerror}. Choose another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
