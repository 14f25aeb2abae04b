"""Fits the key-chord-note model on a folder of POP909 songs, and makes its model card."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from agogic.basis.key_chord_note import (
    FORMAT_VERSION,
    MAJOR,
    PARAMETERS_FILE,
    PIANO_PITCHES,
    Array,
    KeyChordNote,
)
from agogic.errors import InputError
from agogic.training.corpora.pop909 import PopSong, read_song, song_folders
from agogic.training.fit.harmony_em import em_steps, triad_templates

# Sixteen bars share a key. A whole song does not: many go up a step for the last chorus.
PASSAGE_SEGMENTS = 32
_EARLY_S = 0.06  # a note played this far ahead of a beat belongs to it
_CONVERGED_NATS = 1e-6  # gain in log-likelihood per note
_MOST_STEPS = 200


def fit_folder(corpus: Path) -> tuple[dict[str, bytes], str]:
    """The parameters' file and the card. Nothing is random, so there is no seed."""
    folders = song_folders(corpus)
    passages = [passage for folder in folders for passage in song_passages(read_song(folder))]
    if not passages:
        raise InputError(f"the songs in {corpus} have no notes; unpack the corpus again")
    model, log_likelihoods = fit(passages)
    return {PARAMETERS_FILE: model.to_bytes()}, _model_card(model, len(folders), passages, log_likelihoods)


def fit(passages: Sequence[Array]) -> tuple[KeyChordNote, list[float]]:
    """The converged model, and the log-likelihood per note of the templates and of each step."""
    history: list[float] = []
    steps = em_steps(passages, triad_templates())
    while True:
        model, log_likelihood = next(steps)
        history.append(log_likelihood)
        if len(history) > _MOST_STEPS or (len(history) > 1 and history[-1] - history[-2] < _CONVERGED_NATS):
            return model, history


def song_passages(song: PopSong) -> list[Array]:
    """Counts of the piano keys struck in each half bar that has any, of shape [segments, 88]."""
    edges_s = song.beats_s[song.is_strong_beat]
    on_piano = np.isin(song.pitches, PIANO_PITCHES)
    segments = np.searchsorted(edges_s, song.onsets_s[on_piano] + _EARLY_S, side="right")
    counts = np.zeros((len(edges_s) + 1, len(PIANO_PITCHES)))
    np.add.at(counts, (segments, song.pitches[on_piano] - PIANO_PITCHES[0]), 1)
    counts = counts[counts.any(axis=1)]
    return [counts[start : start + PASSAGE_SEGMENTS] for start in range(0, len(counts), PASSAGE_SEGMENTS)]


def _model_card(model: KeyChordNote, songs: int, passages: Sequence[Array], history: Sequence[float]) -> str:
    notes, segments = int(sum(passage.sum() for passage in passages)), sum(map(len, passages))
    return f"""# key-chord-note

A key (24) draws a triad (24) for each half bar, which draws each note (88). It names keys and chords for
`agogic analyze`, is sampled by `agogic compose`, and gives the playing models their `harmony` basis
functions. It does not play by itself. docs/harmony.md has the equations and the accuracy.

| | |
|---|---|
| Data | {songs:,} songs of POP909: {notes:,} notes in {segments:,} half bars. No chord or key label is used |
| Credit | POP909, by Wang et al., github.com/music-x-lab/POP909-Dataset |
| Licence | MIT, as the corpus is. The songs themselves belong to their authors |
| Command | `agogic train --kind harmony pop909/train -o models/key-chord-note` |
| Fit | {len(history) - 1} steps of EM from triad templates, tied across transposition |
| Log-likelihood of that data | {history[0]:.3f} nats a note at the start, {history[-1]:.3f} at the end |
| Major keys | {model.mode_prior[MAJOR]:.0%} of passages |
| File | `{PARAMETERS_FILE}`, format {FORMAT_VERSION} |

Playing models are trained on basis functions from these exact values: if they change, train those again.
"""
