"""Running the jobs of the map step, here or on a Dask cluster, and skipping those already done."""

from collections.abc import Iterator, Sequence
from typing import Any
from uuid import uuid4

from vidmixlib.errors import InputError
from vidmixlib.pipeline.pieces import Job, Piece, read_piece
from vidmixlib.pipeline.store import PieceStore


def run_jobs(
    jobs: Sequence[Job], store: PieceStore | None, client: Any, progress: bool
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


def _on_cluster(client: Any, jobs: dict[int, Job]) -> Iterator[tuple[int, Piece | InputError]]:
    """Dask hands the job of a worker that dies to another. A job that kills several is given up."""
    from distributed import KilledWorker, as_completed

    numbers = {
        client.submit(_Task(job), key=f"read-piece-{uuid4().hex}"): number for number, job in jobs.items()
    }
    for future in as_completed(numbers):
        number = numbers.pop(future)
        try:
            yield number, future.result()
        except KilledWorker:
            yield number, InputError(f"{jobs[number].video.name}: every worker that read it died")


class _Task:
    """A job that Dask passes on whole, where it would take a tuple apart."""

    def __init__(self, job: Job) -> None:
        self._job = job

    def __call__(self) -> Piece | InputError:
        return _attempt(self._job, progress=False)


def _attempt(job: Job, progress: bool) -> Piece | InputError:
    try:
        return read_piece(job, progress)
    except InputError as error:
        return error
    except OSError as error:
        return InputError(f"{job.video.path or job.video.name}: {error.strerror or error}")
