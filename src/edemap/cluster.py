"""The connection to a Dask cluster, for cohorts and studies."""

import contextlib
import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from edemap import __version__
from edemap.errors import EdemapError, MissingExtraError, UsageError

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 10


@contextlib.contextmanager
def connect(address: str) -> Iterator[Client]:
    """A client of the scheduler at `address`, such as "tcp://127.0.0.1:8786".

    It is Dask's default client meanwhile, so `joblib.parallel_config(backend="dask")` uses it.
    Work waits for workers that have yet to start, as they do in a SLURM queue.
    """
    try:
        import distributed
    except ImportError as error:
        otherwise = ", or anywhere: pip install distributed"
        raise MissingExtraError("Running on a cluster", "cluster", otherwise) from error
    # Dask logs a traceback for each fault that is reported here in one line.
    with distributed.utils.silence_logging_cmgr(logging.CRITICAL):
        try:
            distributed.comm.resolve_address(address)
            client = distributed.Client(address, timeout=CONNECT_SECONDS)
        except OSError as error:
            raise UsageError(f"no Dask scheduler answers at {address}") from error
        except ValueError as error:
            raise UsageError(f"{address} is not an address like tcp://HOST:8786") from error
        with client:
            _check_workers(client)
            try:
                yield client
            except CancelledError as error:
                raise EdemapError(f"lost the Dask scheduler at {address}") from error


def _check_workers(client: Client) -> None:
    versions = client.run(resolve_name, "edemap:__version__", on_error="return")
    for worker, version in versions.items():
        if version != __version__:
            has = f"edemap {version}" if isinstance(version, str) else "no edemap"
            raise EdemapError(f"worker {worker} has {has}; install edemap {__version__} there")
