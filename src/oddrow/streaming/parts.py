"""A folder of Parquet parts, one for each partition, that a rerun completes.

Each part records what it was made from, so nothing but the parts and an empty marker is needed.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from oddrow import s3
from oddrow.columns.frames import as_frame
from oddrow.files import explaining_failure, remove_abandoned, temporary_folder
from oddrow.io.dataset import Dataset
from oddrow.locations import Location, S3Path
from oddrow.messages import InputError, counted, note
from oddrow.modelfile.codec import fingerprint
from oddrow.modelfile.tags import TAGS
from oddrow.streaming.column_types import Typing
from oddrow.streaming.part_writer import PartWriter, part_name
from oddrow.streaming.runner import Runner
from oddrow.streaming.scoring import Output
from oddrow.streaming.summary import ScoreSummary

MARKER = "_SUCCESS"
_MODEL, _INPUT = "oddrow.model", "oddrow.input"


def check_folder(folder: Location, dataset: Dataset) -> None:
    """Refuse now, before any long work, what can already be told."""
    if isinstance(folder, S3Path):
        _check_in_s3(folder, dataset)
        return
    assert isinstance(folder, Path)
    named = [path.resolve() for path in dataset.named if isinstance(path, Path)]
    parents = {file.resolve().parent for file in dataset.files if isinstance(file, Path)}
    with explaining_failure("write", folder):
        if not folder.parent.is_dir():
            raise InputError(f"Cannot write {folder}: the folder {folder.parent} does not exist.")
        if folder.exists() and not folder.is_dir():
            raise InputError(f"Cannot write parts in {folder}: it is a file; name a folder.")
        if folder.resolve() in parents or any(map(folder.resolve().is_relative_to, named)):
            raise _mixed_with_input(folder)
        _parts_there(folder, dataset, {_INPUT: _input_fingerprint(dataset)})


def _check_in_s3(folder: S3Path, dataset: Dataset) -> None:
    if any(isinstance(path, S3Path) and path.holds(folder) for path in dataset.named):
        raise _mixed_with_input(folder)
    s3.check_writable(S3Path.at(folder.bucket, folder.prefix + MARKER))
    if keys := s3.keys_from(folder.prefix, folder, "write"):
        name = keys[-1].removeprefix(folder.prefix)
        raise InputError(f"{folder} holds {name}; remove its files, or name an empty folder.")


def _mixed_with_input(folder: Location) -> InputError:
    return InputError(
        f"Cannot write parts in {folder}: they would be mixed with the input; name a folder "
        "outside it."
    )


@contextmanager
def local_folder(folder: Location) -> Iterator[Path]:
    """Where to write the parts. Those for S3 are sent if the block succeeds, the marker last."""
    if isinstance(folder, Path):
        yield folder
    elif isinstance(folder, S3Path):
        with temporary_folder() as drafts:
            yield drafts
            s3.upload_all([*sorted(drafts.glob("part-*")), drafts / MARKER], folder)


def write_parts(
    folder: Path, dataset: Dataset, output: Output, typing: Typing | None, run: Runner
) -> ScoreSummary:
    """With `typing`, the types are found on the way, and parts that prove to differ are mended."""
    check_folder(folder, dataset)
    origin = {_MODEL: _model_fingerprint(output), _INPUT: _input_fingerprint(dataset)}
    n_parts = len(dataset.partitions)
    with explaining_failure("write", folder):
        folder.mkdir(exist_ok=True)
        remove_abandoned(folder)
        if there := _parts_there(folder, dataset, origin):
            note(f"{folder}: kept {counted(there, 'part')} of {n_parts:,} from an earlier run.")
        if there < n_parts:
            (folder / MARKER).unlink(missing_ok=True)
    writer = PartWriter(folder.resolve(), output, origin, typing)
    written = run(writer, dataset.partitions, "Scoring")
    with explaining_failure("write", folder):
        if _parts_there(folder, dataset, origin) < n_parts:
            raise InputError(
                f"Some parts did not appear in {folder}; every worker must see that folder, and "
                "the input, under the same path as this machine."
            )
        if written.types is not None:
            writer = writer.with_types(written.types.schema)
        if others := list(filter(writer.has_other_types, dataset.partitions)):
            run(writer.retype, others, "Giving all parts the same types")
        remove_abandoned(folder)  # by a worker that died
        (folder / MARKER).touch()
    return written.summary


def _parts_there(folder: Path, dataset: Dataset, origin: dict[str, str]) -> int:
    """How many parts are done. Anything else that a reader of the folder would see is refused."""
    paths = sorted(path for path in folder.glob("*") if path.name[0] not in "._")
    names = {part_name(partition.number) for partition in dataset.partitions}
    for path in paths:
        try:
            recorded = pl.read_parquet_metadata(path)
        except (pl.exceptions.PolarsError, OSError):
            recorded = {}
        if _INPUT not in recorded:
            raise InputError(
                f"{folder} holds {path.name}, which is not a whole part written by oddrow; remove "
                "it, or name an empty folder."
            )
        other = [key for key in (_INPUT, _MODEL) if key in origin and recorded[key] != origin[key]]
        if other or path.name not in names:
            what = "model or cut" if other == [_MODEL] else "input, or before the input changed"
            raise InputError(
                f"{folder} holds parts made with another {what}; remove them, or name an empty "
                "folder."
            )
    return len(paths)


def _model_fingerprint(output: Output) -> str:
    model = output.scoring.model
    cut = {"threshold": output.scoring.threshold}
    rules: dict[str, object] = {"rules": model.rules_.without(model._skipped)}
    if model.plan_.stage is not None:
        rules |= {"context": model._context}
    # Another library's detector is known only by the scores that it gave.
    scorer = model.scorer_ if type(model.scorer_) in TAGS else model.training_
    return fingerprint({"inputs": model.preprocessor_, "scorer": scorer} | cut | rules)


def _input_fingerprint(dataset: Dataset) -> str:
    if not dataset.is_held:
        files = (file for file in dataset.files if isinstance(file, Path))
        states = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        content = repr((states, dataset.partitions)).encode()
    else:
        content = as_frame(dataset.first).hash_rows().to_numpy().tobytes()
    return hashlib.sha256(content).hexdigest()
