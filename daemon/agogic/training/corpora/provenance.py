"""Whose data a corpus is, and under what licence. It is told from the files' contents, never their names."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from agogic.predictive.manifest import UNKNOWN
from agogic.training.corpora.nasap_scores import NASAP_SCORES


@dataclass(frozen=True)
class Provenance:
    data: str
    credit: str
    licence: str


def _published(name: str, source: str, licence: str) -> Provenance:
    return Provenance(name, f"{name}, {source}", licence)


_NON_COMMERCIAL = "CC BY-NC-SA 4.0"
NASAP = _published(
    "(n)ASAP", "github.com/CPJKU/asap-dataset (Foscarin et al.; Peter et al.)", _NON_COMMERCIAL
)
BATIK = _published(
    "Batik-plays-Mozart", "github.com/huispaty/batik_plays_mozart (Hu and Widmer)", _NON_COMMERCIAL
)
GROOVE = _published("Groove MIDI Dataset", "Google Magenta (Gillick et al.)", "CC BY 4.0")
POP909 = _published("POP909", "github.com/music-x-lab/POP909-Dataset (Wang et al.)", "MIT")
WEIMAR = _published("Weimar Jazz Database", "Jazzomat Research Project (Pfleiderer et al.)", "ODbL 1.0")
GIANTMIDI = _published(
    "GiantMIDI-Piano",
    "github.com/bytedance/GiantMIDI-Piano (Kong, Li, Chen and Wang), whose makers transcribed it from public "
    "videos with a model trained on MAESTRO",
    "CC BY 4.0",
)
UNRECOGNISED = Provenance("files of no known corpus", UNKNOWN, UNKNOWN)

_TRANSCRIBER_HEADER = b"MThd\0\0\0\6\0\1\0\2\1\x80"  # type 1, two tracks, 384 ticks to a quarter
_NOTICE_BYTES = 1 << 16


def score_digest(notes: Iterable[tuple[str, int]]) -> str:
    """Of a score's note ids and pitches, in any order and however often they are repeated."""
    return hashlib.sha256(repr(sorted(set(notes))).encode()).hexdigest()[:8]


def of_match_file(text: str, digest: str) -> Provenance:
    if "info(performer,Roland Batik)" in text:
        return BATIK
    return NASAP if digest in NASAP_SCORES else UNRECOGNISED


def notices_in(folder: Path) -> list[Path]:
    named = [path for path in folder.iterdir() if path.stem.lower() in ("license", "licence", "readme")]
    return [path for path in named if path.is_file()]


def of_takes(takes: Iterable[Path], notices: Iterable[Path]) -> list[Provenance]:
    """Anyone can run GiantMIDI's transcriber, so its files count only under a notice of the corpus."""
    if not any(GIANTMIDI.data.encode() in _head(path, _NOTICE_BYTES) for path in notices):
        return [UNRECOGNISED]
    transcribed = {_head(path, len(_TRANSCRIBER_HEADER)) == _TRANSCRIBER_HEADER for path in takes}
    return [GIANTMIDI if each else UNRECOGNISED for each in sorted(transcribed, reverse=True)]


def _head(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)
