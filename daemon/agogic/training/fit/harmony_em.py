"""Fits the key-chord-note model by expectation maximisation. It sees notes and no labels."""

from collections.abc import Iterator, Sequence

import numpy as np

from agogic.basis.key_chord_note import MAJOR, MINOR, PIANO_PITCHES, Array, KeyChordNote

# Far too small to move the likelihood; it only keeps what the data never shows from being 0 or 0/0.
_LEAST_COUNT = 1e-9
_KEY_CLASSES = np.eye(12)[PIANO_PITCHES % 12]  # [88, 12]


def triad_templates() -> KeyChordNote:
    """Where EM starts: a chord favours its triad, and a key its own triads, most of all I, IV and V."""
    chords = np.full((2, 2, 12), 0.1)
    chords[MAJOR, MAJOR, [0, 5, 7]] = 6, 3, 3
    chords[MAJOR, MINOR, [2, 4, 9]] = 1
    chords[MINOR, MINOR, [0, 5, 7]] = 6, 3, 1
    chords[MINOR, MAJOR, [3, 7, 8, 10]] = 1, 3, 1, 1
    notes = np.ones((2, 12))
    notes[MAJOR, [0, 4, 7]] = 10
    notes[MINOR, [0, 3, 7]] = 10
    return _normalised(np.ones(2), chords, notes, np.ones(len(PIANO_PITCHES)))


def em_steps(passages: Sequence[Array], model: KeyChordNote) -> Iterator[tuple[KeyChordNote, float]]:
    """Yields `model` and each improvement on it, with its log-likelihood per note, without end.

    A passage has one key. It is given as counts of notes, of shape [segments, 88].
    """
    lengths = [len(passage) for passage in passages]
    starts = np.cumsum([0, *lengths[:-1]])
    counts = np.concatenate([passage @ _KEY_CLASSES for passage in passages])
    pitch_counts = np.sum([passage.sum(axis=0) for passage in passages], axis=0)
    while True:
        # E step. q(z, y | x) = q(z | x) Upsilon[z, y] p(segment | y) / p(segment | z), never stored whole.
        upsilon = model.chord_given_key
        given_chord, segment_scales = _exp_rows(counts @ np.log(model.pitch_class_given_chord).T)
        given_key = given_chord @ upsilon.T
        keys, passage_scales = _exp_rows(np.add.reduceat(np.log(given_key), starts) + np.log(model.key_prior))
        evidence = keys.sum(axis=1, keepdims=True)
        keys /= evidence
        log_likelihood = segment_scales.sum() + passage_scales.sum() + np.log(evidence).sum()
        log_likelihood += pitch_counts @ np.log(model.octave_share)
        yield model, float(log_likelihood / pitch_counts.sum())

        # M step. Each table is its expected counts, pooled over the twelve transpositions.
        weights = np.repeat(keys, lengths, axis=0) / given_key
        key_chord_counts = upsilon * (weights.T @ given_chord)
        chord_note_counts = (given_chord * (weights @ upsilon)).T @ counts
        model = _normalised(
            keys.sum(axis=0).reshape(2, 12).sum(axis=1),
            _pooled(key_chord_counts.reshape(2, 12, 2, 12)),
            _pooled(chord_note_counts.reshape(2, 12, 12)),
            pitch_counts,
        )


def _exp_rows(logs: Array) -> tuple[Array, Array]:
    """exp(logs) with each row scaled to a peak of 1, and the logarithms of those scales."""
    peaks = logs.max(axis=1, keepdims=True)
    return np.exp(logs - peaks), peaks


def _pooled(counts: Array) -> Array:
    """Sums out axis 1, a tonic or root, after making the last axis relative to it."""
    pooled: Array = np.sum([np.roll(counts[:, root], -root, axis=-1) for root in range(12)], axis=0)
    return pooled


def _normalised(*counts: Array) -> KeyChordNote:
    modes, chords, notes, pitches = (table + _LEAST_COUNT for table in counts)
    return KeyChordNote(
        modes / modes.sum(),
        chords / chords.sum(axis=(1, 2), keepdims=True),
        notes / notes.sum(axis=1, keepdims=True),
        pitches / (_KEY_CLASSES @ (pitches @ _KEY_CLASSES)),
    )
