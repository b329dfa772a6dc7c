"""Where heavy work runs: in a process for each core, or on a Dask cluster. Both are standard executors."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager

from cell_protocol.errors import CellError


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def processes(count: int) -> Iterator[Executor]:
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # for the workers, which have a core each
    try:
        with ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as executor:
            yield executor
    except BrokenExecutor as error:
        raise CellError("a worker was killed, perhaps for want of memory; try fewer --jobs") from error


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker

        client = Client(address)
    except ImportError as error:
        raise CellError("--dask needs Dask: pip install distributed") from error
    except (OSError, ValueError) as error:
        raise CellError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    try:
        with client, client.get_executor(pure=False) as executor:
            yield executor
    except KilledWorker as error:
        raise CellError("Dask's workers were killed, perhaps for want of memory; see their logs") from error
