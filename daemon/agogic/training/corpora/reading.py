"""Recognises a corpus by its files, reads it, and caches what is slow to read."""

import csv
import hashlib
import json
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from agogic.errors import AgogicError, InputError
from agogic.system.atomic import write_atomically
from agogic.system.folders import user_cache_folder
from agogic.system.progress import Progress, silent
from agogic.training.corpora.match_files import group_by_piece, read_piece
from agogic.training.corpora.piece import Piece
from agogic.training.corpora.pop909 import song_folders
from agogic.training.corpora.pop_pieces import read_pop_piece
from agogic.training.corpora.takes import UnusableTakeError, read_take

_CACHE_VERSION = 1  # raise it when `Piece` or the reading of match files changes


@dataclass(frozen=True)
class Provenance:
    data: str
    credit: str
    licence: str


_NON_COMMERCIAL = "CC BY-NC-SA 4.0"
_ASAP = Provenance(
    "(n)ASAP", "(n)ASAP, github.com/CPJKU/asap-dataset (Foscarin et al.; Peter et al.)", _NON_COMMERCIAL
)
_BATIK_CREDIT = "Batik-plays-Mozart, github.com/huispaty/batik_plays_mozart (Hu and Widmer)"
_BATIK = Provenance("Batik-plays-Mozart", _BATIK_CREDIT, _NON_COMMERCIAL)
_GROOVE = Provenance(
    "Groove MIDI Dataset", "Groove MIDI Dataset, Google Magenta (Gillick et al.)", "CC BY 4.0"
)
_POP909 = Provenance("POP909", "POP909, github.com/music-x-lab/POP909-Dataset (Wang et al.)", "MIT")
_OWN = Provenance("the trainer's own files", "the trainer's own files", "that of the trainer's own files")


@dataclass(frozen=True)
class Corpus:
    pieces: list[Piece]
    sources: list[Provenance]


def read_corpora(
    paths: Sequence[Path],
    split: str = "train",
    drums: bool | None = None,
    progress: Progress = silent,
    warn: Callable[[str], None] | None = None,
) -> Corpus:
    """Each path is a corpus folder, a match file or a take. `split` chooses among a Groove corpus's takes.

    With `warn`, a take that has nothing to teach is left out, unless all are like that.
    """
    readers: list[Callable[[], list[Piece]]] = []
    sources: list[Provenance] = []
    for path in paths:
        found, provenance = _recognise(path, split, drums)
        readers += found
        sources += provenance
    pieces: list[Piece] = []
    unusable: list[UnusableTakeError] = []
    for reader in progress(readers, "Reading"):
        try:
            pieces += reader()
        except UnusableTakeError as error:
            unusable.append(error)
    if unusable and not (warn and pieces):
        raise unusable[0]
    if warn:
        for refusal in unusable:
            warn(f"left out: {refusal}")
    if all(piece.variant for piece in pieces):
        wanted = f"4/4 beat in the split {split!r}" if _GROOVE in sources else "performance"
        raise InputError(f"{paths[0]} holds no {wanted} that can be used")
    if len({piece.source == "drums" for piece in pieces}) > 1:
        raise InputError("these files mix drums with keyboard playing; give one kind at a time")
    return Corpus(pieces, list(dict.fromkeys(sources)))


def _recognise(
    path: Path, split: str, drums: bool | None
) -> tuple[Sequence[Callable[[], list[Piece]]], list[Provenance]]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if (path / "info.csv").is_file():
        rows = _groove_rows(path / "info.csv", split)
        return [partial(_read_groove_take, path, row) for row in rows], [_GROOVE]
    if any(path.glob("*/beat_midi.txt")):
        return [partial(read_pop_piece, folder) for folder in song_folders(path)], [_POP909]
    if any(path.glob("*/*/beat_midi.txt")):
        raise InputError(f"{path} holds several sets of POP909 songs; give one of its folders")
    root, files = (path, sorted(path.rglob("*"))) if path.is_dir() else (path.parent, [path])
    # macOS leaves a companion beside each file in an archive.
    files = [file for file in files if file.is_file() and not file.name.startswith("._")]
    if matches := [file for file in files if file.suffix.lower() == ".match"]:
        place = {str(file.absolute().parent).lower() for file in matches}
        published = [
            each for word, each in (("asap", _ASAP), ("batik", _BATIK)) if any(word in name for name in place)
        ]
        groups = group_by_piece(root, matches).items()
        return [partial(_read_cached, name, group) for name, group in groups], published or [_OWN]
    takes = [file for file in files if file == path or file.suffix.lower() in (".mid", ".midi")]
    if not takes:
        raise InputError(f"{path} holds no match files, MIDI takes, Groove info.csv or POP909 songs")
    return [partial(read_take, file, file.relative_to(root).as_posix(), drums) for file in takes], [_OWN]


def _groove_rows(info: Path, split: str) -> list[dict[str, str]]:
    with info.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        table = csv.DictReader(file, restval="")
        for column in ("id", "split", "beat_type", "time_signature", "midi_filename"):
            if column not in (table.fieldnames or ()):
                raise InputError(f"{info} has no column {column!r}; use the file as Groove publishes it")
        return [row for row in table if row["split"] == split]


def _read_groove_take(root: Path, row: dict[str, str]) -> list[Piece]:
    try:
        pieces = read_take(root / row["midi_filename"], row["id"].replace("/", "-"), drums=True, vetted=True)
    except UnusableTakeError:
        return []  # a fill of a few strokes
    scored = (row["beat_type"], row["time_signature"]) == ("beat", "4-4")
    return pieces if scored else [replace(piece, variant=True) for piece in pieces]


def _read_cached(name: str, paths: Sequence[Path]) -> list[Piece]:
    stamps = [(str(path.absolute()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    key = hashlib.sha256(json.dumps([_CACHE_VERSION, name, stamps]).encode()).hexdigest()[:32]
    cached = user_cache_folder() / "corpora" / f"{key}.pickle"
    with suppress(Exception):  # however a cache is missing or spoilt, the files are read again
        return list(pickle.loads(cached.read_bytes()))
    pieces = read_piece(name, paths)
    with suppress(AgogicError):  # a cache that cannot be written only costs time
        write_atomically(cached, pickle.dumps(pieces))
    return pieces
