"""Running the jobs of the map step, here or on a Dask cluster, and skipping those already done."""

import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any
from uuid import uuid4

from vidmixlib.errors import InputError
from vidmixlib.pipeline.pieces import Piece, Stretch, read_piece
from vidmixlib.pipeline.store import PieceStore, code_digest


def run_jobs(
    jobs: Sequence[Stretch], store: PieceStore | None, client: Any, progress: bool
) -> Iterator[tuple[int, Piece | InputError]]:
    """Yield each job's number with its piece, or the reason why it has none, as soon as it is ready."""
    waiting = {}
    for number, job in enumerate(jobs):
        if store and (piece := store.get(job)):
            yield number, piece
        else:
            waiting[number] = job
    here = ((number, _attempt(job, progress)) for number, job in waiting.items())
    for number, result in here if client is None else _on_cluster(client, waiting):
        if store and isinstance(result, Piece):
            store.put(jobs[number], result)
        yield number, result


def _on_cluster(client: Any, jobs: dict[int, Stretch]) -> Iterator[tuple[int, Piece | InputError]]:
    """Dask hands the job of a worker that dies to another. A job that kills several is given up."""
    from distributed import KilledWorker, as_completed

    if not jobs:
        return
    cluster = f"the Dask cluster at {getattr(client.scheduler, 'address', 'a lost address')}"
    try:
        if not client.nthreads():  # a cluster that grows on demand starts so
            logging.getLogger("vidmixlib").warning(f"vidmix: {cluster} has no workers; waiting for one")
        numbers = {client.submit(_task(job), key=f"read-piece-{uuid4().hex}"): n for n, job in jobs.items()}
        for future in as_completed(numbers):
            number = numbers.pop(future)
            try:
                yield number, future.result()
            except KilledWorker:
                yield number, InputError(f"{jobs[number].video.name}: every worker that read it died")
    except ImportError as error:
        raise InputError(f"{cluster}: install this version of vidmixlib on its workers ({error})") from error
    except Exception as error:  # Dask has a different one for each moment at which contact can be lost
        if isinstance(error, (CancelledError, OSError)) or client.status != "running":
            raise InputError(f"{cluster}: contact with its scheduler was lost; run again to go on") from error
        raise


def _task(job: Stretch) -> Callable[[], Piece | InputError]:
    """The job as bytes that only a worker unpacks, so that the scheduler needs no vidmixlib."""
    packed = pickle.dumps(partial(_attempt_on_worker, job, code_digest()))
    return lambda: pickle.loads(packed)()


def _attempt_on_worker(job: Stretch, code: list[str]) -> Piece | InputError:
    if code != code_digest():
        raise ImportError("they have another")
    return _attempt(job, progress=False)


def _attempt(job: Stretch, progress: bool) -> Piece | InputError:
    try:
        job.video.check_unchanged()
        piece = read_piece(job, progress)
        job.video.check_unchanged()
        return piece
    except InputError as error:
        return error
    except OSError as error:
        return InputError(f"{job.video.path or job.video.name}: {error.strerror or error}")
