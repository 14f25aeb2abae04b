"""Recognises a corpus by its files, reads it, and caches what is slow to read."""

import hashlib
import json
import math
import pickle
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TypeAlias

import numpy as np

from agogic.errors import AgogicError, InputError
from agogic.system.atomic import write_atomically
from agogic.system.folders import user_cache_folder
from agogic.system.progress import Progress, silent
from agogic.training.corpora.match_files import group_by_piece, read_piece
from agogic.training.corpora.piece import Piece
from agogic.training.corpora.pop909 import song_folders
from agogic.training.corpora.pop_pieces import read_pop_piece
from agogic.training.corpora.provenance import GROOVE, POP909, WEIMAR, Provenance, notices_in, of_takes
from agogic.training.corpora.scores import score_files, with_scores
from agogic.training.corpora.solos import SOLO_COLUMNS, read_solo
from agogic.training.corpora.tables import has_columns, read_table
from agogic.training.corpora.takes import UnusableTakeError, read_take

_CACHE_VERSION = 2  # raise it when `Piece` or the reading of match files changes
_MOST_TAKE_NOTES = 400_000  # in memory at once, which with their basis functions is about 3 GB
_STRIDE = 101

Reader: TypeAlias = Callable[[], list[Piece]]


@dataclass(frozen=True)
class Corpus:
    """Of more takes than memory should hold, `pieces` has a sample, and `draw` reads others."""

    pieces: list[Piece]
    sources: list[Provenance]
    whole: int = 0  # how many of the pieces, which come first, are no part of the sample
    takes: Sequence[Reader] = ()  # all of them, if there is a sample

    def draw(self, rng: np.random.Generator) -> list[Piece]:
        """A new sample, to stand in for `pieces[whole:]`. A damaged file must not end hours of training."""
        takes = [self.takes[index] for index in rng.permutation(len(self.takes))]
        return _read(takes, _MOST_TAKE_NOTES, InputError)[0]


def read_corpora(
    paths: Sequence[Path],
    split: str = "train",
    drums: bool | None = None,
    progress: Progress = silent,
    warn: Callable[[str], None] | None = None,
    scores: Path | None = None,
) -> Corpus:
    """Each path is a corpus folder, a match file or a take. `split` chooses among a Groove corpus's takes.

    With `warn`, a take that has nothing to teach is left out, unless all are like that.
    `scores` holds the MusicXML and exports of match files, if they do not lie beside those.
    """
    readers: list[Reader] = []
    takes: list[Reader] = []
    sources: list[Provenance] = []
    notices = cache(notices_in)  # else a folder is listed again for each of its files that is named
    for path in paths:
        found, provenance = _recognise(path, split, drums, scores, notices)
        (takes if any(each.func is read_take for each in found) else readers).extend(found)
        sources += provenance
    pieces, unusable = _read(progress(readers, "Reading"))
    whole = len(pieces)
    # Any few hundred takes in a row of this order are from all over the folder.
    takes = [each for start in range(_STRIDE) for each in takes[start::_STRIDE]]
    waiting = iter(progress(takes, "Reading"))
    sample, refused = _read(waiting, _MOST_TAKE_NOTES)
    is_sample = next(waiting, None) is not None
    pieces, unusable = pieces + sample, unusable + refused
    if unusable and not (warn and pieces):
        raise unusable[0]
    if warn:
        for refusal in unusable:
            warn(f"left out: {refusal}")
    if all(piece.variant for piece in pieces):
        wanted = f"4/4 beat in the split {split!r}" if GROOVE in sources else "performance"
        raise InputError(f"{paths[0]} holds no {wanted} that can be used")
    if len(instruments := sorted({piece.instrument for piece in pieces})) > 1:
        raise InputError(f"these files mix {' with '.join(instruments)} playing; give one kind at a time")
    sources += [piece.provenance for piece in pieces if piece.provenance]
    return Corpus(pieces, list(dict.fromkeys(sources)), whole, takes if is_sample else ())


def _read(
    readers: Iterable[Reader], most_notes: float = math.inf, skipped: type[InputError] = UnusableTakeError
) -> tuple[list[Piece], list[InputError]]:
    pieces: list[Piece] = []
    unusable, notes = [], 0
    for reader in readers:
        try:
            found = reader()
        except skipped as error:
            unusable.append(error.with_traceback(None))  # which would keep the whole file in memory
            continue
        pieces += found
        notes += sum(len(piece.pitch) for piece in found)
        if notes >= most_notes:
            break
    return pieces, unusable


def _recognise(
    path: Path, split: str, drums: bool | None, scores: Path | None, notices: Callable[[Path], list[Path]]
) -> tuple[Sequence[partial[list[Piece]]], list[Provenance]]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if (path / "info.csv").is_file() and has_columns(path / "info.csv", ("midi_filename",)):
        rows = _groove_rows(path / "info.csv", split)
        return [partial(_read_groove_take, path, row) for row in rows], [GROOVE]
    if any(path.glob("*/beat_midi.txt")):
        return [partial(read_pop_piece, folder) for folder in song_folders(path)], [POP909]
    if any(path.glob("*/*/beat_midi.txt")):
        raise InputError(f"{path} holds several sets of POP909 songs; give one of its folders")
    root, files = (path, sorted(path.rglob("*"))) if path.is_dir() else (path.parent, [path])
    # macOS leaves a companion beside each file in an archive.
    files = [file for file in files if file.is_file() and not file.name.startswith("._")]
    if matches := [file for file in files if file.suffix.lower() == ".match"]:
        groups = group_by_piece(root, matches).items()
        return [partial(_read_cached, name, group, scores) for name, group in groups], []
    if solos := [file for file in files if file.suffix == ".csv" and has_columns(file, SOLO_COLUMNS)]:
        return [partial(read_solo, table) for table in solos], [WEIMAR]
    takes = [file for file in files if file == path or file.suffix.lower() in (".mid", ".midi")]
    if not takes:
        raise InputError(f"{path} holds no match files, MIDI takes, Groove info.csv or POP909 songs")
    readers = [partial(read_take, file, file.relative_to(root).as_posix(), drums) for file in takes]
    return readers, of_takes(takes, notices(root))


def _groove_rows(info: Path, split: str) -> list[dict[str, str]]:
    rows = read_table(info, ("id", "split", "beat_type", "time_signature", "midi_filename"), "Groove")
    return [row for row in rows if row["split"] == split]


def _read_groove_take(root: Path, row: dict[str, str]) -> list[Piece]:
    try:
        pieces = read_take(root / row["midi_filename"], row["id"].replace("/", "-"), drums=True, vetted=True)
    except UnusableTakeError:
        return []  # a fill of a few strokes
    scored = (row["beat_type"], row["time_signature"]) == ("beat", "4-4")
    return pieces if scored else [replace(piece, variant=True) for piece in pieces]


def _read_cached(name: str, paths: Sequence[Path], scores: Path | None) -> list[Piece]:
    printed = score_files(paths[0].parent, scores)
    stamps = [
        (str(path.absolute()), path.stat().st_size, path.stat().st_mtime_ns) for path in (*paths, *printed)
    ]
    key = hashlib.sha256(json.dumps([_CACHE_VERSION, name, stamps]).encode()).hexdigest()[:32]
    cached = user_cache_folder() / "corpora" / f"{key}.pickle"
    with suppress(Exception):  # however a cache is missing or spoilt, the files are read again
        return list(pickle.loads(cached.read_bytes()))
    pieces = with_scores(read_piece(name, paths), printed)
    with suppress(AgogicError):  # a cache that cannot be written only costs time
        write_atomically(cached, pickle.dumps(pieces))
    return pieces
