"""Key and chord accuracy of `agogic analyze`, with partitura's Krumhansl-Schmuckler estimator as baseline.

    python benchmarks/harmony_accuracy.py pop909/validation piano/train/asap/Bach harmony

Needs partitura. Every piece goes through the code that the command runs, as a MIDI file's contents.
"""

import argparse
import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from partitura.musicanalysis import estimate_key

from agogic.midi.metre import Meter
from agogic.midi.smf_track import TIME_SIGNATURE, Track
from agogic.midi.song import Note, Song, note_messages, read_song
from agogic.tonality.chart import Chart, chart_song
from agogic.tonality.spelling import Key
from agogic.training.corpora import match_files, pop909
from figures import Figure, print_figures

TICKS_PER_QUARTER = 960
QUARTER_S = 0.5  # a file's default tempo; the analysis counts beats, so any would do
SAMPLE_S = 1 / 48
FIRST_BWV = 846  # each book of the Well-Tempered Clavier runs C major, C minor, C# major, ...
NOT_A_TRIAD, UNLABELLED = -2, -3

# Whether a label's type is a minor triad, with or without an added note. Other types are neither.
POP_IS_MINOR = dict.fromkeys(["maj", "7", "maj7", "maj6"], False)
POP_IS_MINOR |= dict.fromkeys(["min", "min7", "min6", "minmaj7"], True)
MOZART_IS_MINOR = {"M": False, "Mm7": False, "MM7": False, "m": True, "mm7": True, "mM7": True}
NUMERALS = ("I", "II", "III", "IV", "V", "VI", "VII")
SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10))


class Span(NamedTuple):
    start_s: float
    end_s: float
    chord: int


@dataclass(frozen=True)
class Labelled:
    song: Song
    key: int
    chords: Sequence[Span] = ()


def measure(pop: Path, bach: Path, mozart: Path) -> list[Figure]:
    songs = [pop909.read_song(folder) for folder in pop909.song_folders(pop)]
    as_published = [_pop_piece(song, read_song(pop / song.name / f"{song.name}.mid")) for song in songs]
    movements = sorted(mozart.glob("*.csv"))
    sonatas = [_mozart_piece(path) for path in movements]
    held_out = [piece for piece, path in zip(sonatas, movements, strict=True) if "kv332" in path.name]
    return [
        _key_figure("POP909", as_published, is_target=True),
        _key_figure("Bach preludes and fugues", list(_bach_pieces(bach)), is_target=True),
        _key_figure("Mozart movements", sonatas, is_target=False),
        _chord_figure("POP909, files as published", as_published),
        _chord_figure("POP909, on the annotated bars", [_on_annotated_bars(song) for song in songs]),
        _chord_figure("Mozart movements", sonatas),
        _chord_figure("Mozart K. 332 alone", held_out),
    ]


def _key_figure(name: str, pieces: Sequence[Labelled], is_target: bool) -> Figure:
    ours = sum(_state(chart_song(piece.song).key) == piece.key for piece in pieces)
    theirs = sum(_krumhansl_schmuckler(piece.song) == piece.key for piece in pieces)
    shares = [f"{right / len(pieces):.1%} ({right} of {len(pieces)})" for right in (ours, theirs)]
    target = "at least the baseline" if is_target else "none"
    return Figure(f"Key: {name}", shares[0], f"{shares[1]}, K-S", target, ours >= theirs or not is_target)


def _krumhansl_schmuckler(song: Song) -> int:
    rows = [(note.onset_s, note.end_s - note.onset_s, note.pitch) for note in song.notes()]
    fields = [("onset_sec", "f4"), ("duration_sec", "f4"), ("pitch", "i4")]
    return _state(estimate_key(np.array(rows, fields)))


def _chord_figure(name: str, pieces: Sequence[Labelled]) -> Figure:
    """By share of time. The baseline always answers the tonic chord of the labelled key."""
    right = tonic = triads = labelled = 0
    for piece in pieces:
        times_s = np.arange(SAMPLE_S / 2, piece.song.length_s, SAMPLE_S)
        truth = _chords_at(piece.chords, times_s)
        found = _chords_at(_chart_spans(chart_song(piece.song)), times_s)
        right += np.sum((found == truth) & (truth >= 0))
        tonic += np.sum(truth == piece.key)
        triads += np.sum(truth >= 0)
        labelled += np.sum(truth != UNLABELLED)
    ours = f"{right / triads:.1%} of major and minor chords, {right / labelled:.1%} of all"
    return Figure(f"Chords: {name}", ours, f"{tonic / triads:.1%}, always the tonic", "none", True)


def _chords_at(spans: Sequence[Span], times_s: np.ndarray) -> np.ndarray:
    starts_s, ends_s, chords = np.array(spans).T
    index = np.searchsorted(starts_s, times_s, "right") - 1
    return np.where((index >= 0) & (times_s < ends_s[index]), chords[index], UNLABELLED)


def _chart_spans(chart: Chart) -> list[Span]:
    ends_s = [bar.start_s for bar in chart.chords[1:]]
    ends_s.append(2 * ends_s[-1] - ends_s[-2])
    spans = []
    for bar, end_s in zip(chart.chords, ends_s, strict=True):
        edges_s = np.linspace(bar.start_s, end_s, len(bar.beats) + 1)
        spans += [Span(*edges_s[i : i + 2], _state(name)) for i, name in enumerate(bar.beats) if name]
    return spans


def _state(name: str | None) -> int:
    return Key.parse(name or "").state


def _song(notes: np.ndarray, meters: Sequence[tuple[float, Meter]]) -> Song:
    """From rows of onset and end in quarters, and pitch."""
    timed = [
        (at, TIME_SIGNATURE + bytes([top, bottom.bit_length() - 1, 24, 8])) for at, (top, bottom) in meters
    ]
    timed += note_messages(Note(onset, end, int(pitch), 64) for onset, end, pitch in notes.tolist())
    ticked = sorted(((round(at * TICKS_PER_QUARTER), data) for at, data in timed), key=lambda pair: pair[0])
    ticks, messages = map(list, zip(*ticked, strict=True))
    return Song.merge([Track(ticks, messages, ticks[-1])], TICKS_PER_QUARTER)


def _pop_piece(labels: pop909.Song, song: Song) -> Labelled:
    """The song's key is the one that is labelled for longest."""
    names = sorted({label.name for label in labels.keys})
    key = max(names, key=lambda name: sum(end - start for start, end, each in labels.keys if each == name))
    spans = []
    for start_s, end_s, name in labels.chords:
        if name != "N":
            root, kind = name.partition("/")[0].split(":")
            chord = _state(root) + 12 * POP_IS_MINOR[kind] if kind in POP_IS_MINOR else NOT_A_TRIAD
            spans.append(Span(start_s, end_s, chord))
    return Labelled(song, _state(key), spans)


def _on_annotated_bars(labels: pop909.Song) -> Labelled:
    """POP909's files state bar lines that are not the music's. This moves them to its beat annotations."""

    def quarters(times_s: np.ndarray) -> np.ndarray:
        return np.interp(times_s, labels.beats_s, np.arange(len(labels.beats_s)))

    edges = np.unique([0, *np.flatnonzero(labels.is_downbeat), len(labels.beats_s)]).tolist()
    meters = [(start, Meter(stop - start, 4)) for start, stop in pairwise(edges)]
    notes = np.column_stack([quarters(labels.onsets_s), quarters(labels.ends_s), labels.pitches])
    piece = _pop_piece(labels, _song(notes, meters))
    spans = [Span(*quarters(np.array(span[:2])) * QUARTER_S, span.chord) for span in piece.chords]
    return Labelled(piece.song, piece.key, spans)


def _bach_pieces(root: Path) -> Iterator[Labelled]:
    for folder in sorted(root.glob("*/bwv_*")):
        piece = match_files.read_piece(folder.name, sorted(folder.glob("*.match")))[0]
        tonic, minor = divmod((int(folder.name.removeprefix("bwv_")) - FIRST_BWV) % 24, 2)
        notes = np.column_stack([piece.quarters, piece.quarters + piece.lengths, piece.pitch])
        yield Labelled(_song(notes, piece.meters), tonic + 12 * minor)


def _mozart_piece(path: Path) -> Labelled:
    with path.open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    labels = [row for row in rows if row["numeral"]]
    signs = [Meter(*map(int, row["timesig"].split("/"))) for row in labels]
    # An upbeat has negative times, so everything moves one bar later.
    lead = signs[0].bar_quarters if float(rows[0]["onset_quarter"]) < 0 else 0.0
    starts = [float(row["onset_quarter"]) + lead for row in labels]
    meters = [(0.0, signs[0])]
    meters += [(starts[i], signs[i]) for i in range(1, len(signs)) if signs[i] != signs[i - 1]]

    columns = ("onset_quarter", "duration_quarter", "pitch")
    notes = np.array([[float(row[column]) for column in columns] for row in rows])
    notes[:, 0] += lead
    notes[:, 1] += notes[:, 0]
    home = _state(labels[0]["globalkey"]) + 12 * labels[0]["globalkey"][0].islower()
    spans = []
    for row, start, end in zip(labels, starts, [*starts[1:], notes[:, 1].max()], strict=True):
        chord = NOT_A_TRIAD
        if row["chord_type"] in MOZART_IS_MINOR:
            key = home
            # "V7/ii" in the local key "V" is read from the right: V of ii of V.
            for numeral in reversed([row["numeral"], *row["chord"].split("/")[1:], row["localkey"]]):
                key = _degree(numeral, key)
            chord = key % 12 + 12 * MOZART_IS_MINOR[row["chord_type"]]
        spans.append(Span(start * QUARTER_S, end * QUARTER_S, chord))
    return Labelled(_song(notes, meters), home, spans)


def _degree(numeral: str, key: int) -> int:
    """The key or triad that a Roman numeral, such as bVI or #vii, names within `key`."""
    accidentals, roman = re.split("(?<![IViv])(?=[IViv])", numeral)
    step = SCALES[key // 12][NUMERALS.index(roman.upper())] + accidentals.count("#") - accidentals.count("b")
    return (key + step) % 12 + 12 * roman.islower()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pop", type=Path, help="a folder of POP909 songs")
    parser.add_argument("bach", type=Path, help="(n)ASAP's Bach folder")
    parser.add_argument("mozart", type=Path, help="Batik-plays-Mozart's *_spart_harmony.csv files")
    print_figures(measure(**vars(parser.parse_args())))
