"""The rules that every family must keep, so that live play and training see the same values."""

import numpy as np
import pytest

from agogic.basis.notes import COLUMNS, HORIZON
from agogic.basis.registry import FAMILY_NAMES, Basis, family_named
from agogic.basis.score import Score
from agogic.engine.budget import DEFAULT_BUDGET, OFFLINE_BUDGET, Budget
from agogic.midi.marks import Marks
from agogic.midi.metre import COMMON_TIME, Meter
from support.describing import contexts, describe, marked, random_score

LOOK_AHEADS_S = [
    Budget.of_latency(0.01).look_ahead_s,
    DEFAULT_BUDGET.look_ahead_s,
    OFFLINE_BUDGET.look_ahead_s,
]
FRAME_S = 1 / 44100


@pytest.fixture(params=FAMILY_NAMES)
def basis(request):
    return Basis([request.param])


def differing(basis, first, second, tolerance=1e-4):
    worst = np.abs(first - second).max(axis=0)
    return [name for name, error in zip(basis.functions, worst, strict=True) if not error <= tolerance]


def as_live(basis, notes, look_ahead_s):
    """Describes each chord from a score that holds nothing later than that chord's horizon."""
    events = [(time_s, is_end, row) for is_end in (0, 1) for row, time_s in enumerate(notes[:, 2 * is_end])]
    waiting, score, numbers, described = sorted(events, reverse=True), Score(), {}, []
    for context in contexts(np.unique(notes[:, 0]), look_ahead_s):
        while waiting and waiting[-1][0] <= context[0]:
            time_s, is_end, row = waiting.pop()
            if is_end:
                score.end(numbers[row], time_s)
            else:
                numbers[row] = score.add(
                    time_s, int(notes[row, 1]), int(notes[row, 3]), Marks(*notes[row, 4:])
                )
        described.append(score.describe(basis, [context])[0])
    return np.concatenate(described)


@pytest.mark.parametrize("look_ahead_s", LOOK_AHEADS_S)
def test_a_stream_described_chord_by_chord_equals_the_whole_described_at_once(basis, look_ahead_s):
    notes = marked(random_score(1, chords=400))  # long enough for old rows to be dropped several times
    at_once, _ = describe(basis, notes, look_ahead_s=look_ahead_s)
    assert not differing(basis, as_live(basis, notes, look_ahead_s), at_once)


@pytest.mark.parametrize("look_ahead_s", LOOK_AHEADS_S)
def test_nothing_after_the_horizon_matters(basis, look_ahead_s):
    notes = marked(random_score(2))
    original, _ = describe(basis, notes, look_ahead_s=look_ahead_s)
    for now_s in np.unique(notes[:, 0])[5:80:9]:
        horizon_s = now_s + look_ahead_s
        shown = notes[notes[:, 0] <= horizon_s]
        shown[shown[:, 2] > horizon_s, 2] += 3
        sequel = marked(random_score(3, chords=20) + np.array([1, 0, 1]) * (horizon_s + 0.001), 1)
        changed, _ = describe(basis, np.vstack([shown, sequel]), look_ahead_s=look_ahead_s)
        decided = np.sum(notes[:, 0] <= now_s)
        assert not differing(basis, changed[:decided], original[:decided])


def test_the_order_of_a_chords_notes_does_not_matter(basis):
    notes = marked(random_score(4))
    order = np.lexsort((np.random.default_rng(0).random(len(notes)), notes[:, 0]))
    assert not differing(basis, describe(basis, notes[order])[0], describe(basis, notes)[0][order])


@pytest.mark.parametrize("look_ahead_s", LOOK_AHEADS_S)
def test_an_error_of_one_frame_in_the_timestamps_flips_no_value(basis, look_ahead_s):
    rng, flipped = np.random.default_rng(0), {}
    for bpm in (60, 80, 90, 100, 120, 128, 140, 150, 180):
        context = {"look_ahead_s": look_ahead_s, "quarter_s": 60 / bpm}
        notes = marked(random_score(bpm, quarter_s=60 / bpm))
        _, chord = np.unique(notes[:, 0], return_inverse=True)
        stamped = notes.copy()
        stamped[:, 0] += rng.uniform(0, FRAME_S, len(notes))[chord]
        stamped[:, 2] += rng.uniform(0, FRAME_S, len(notes))
        exact, rounded = (describe(basis, each, **context)[0] for each in (notes, stamped))
        if names := differing(basis, exact, rounded, tolerance=0.01):
            flipped[bpm] = names
    assert not flipped


def test_after_a_restart_the_passage_before_is_forgotten(basis):
    earlier, later = random_score(5, chords=30), random_score(6, chords=30) + np.array([64, 0, 64])
    earlier, later = marked(earlier), marked(later, 1)
    score = Score()
    score.extend(np.vstack([earlier, later]))
    score.describe(basis, contexts(np.unique(earlier[:, 0])))
    score.restart()
    restarted, _ = score.describe(basis, contexts(np.unique(later[:, 0])))
    assert not differing(basis, restarted, describe(basis, later)[0])


EXTREMES = {
    "one note": [(0, 60, 1)],
    "every key, over and over": [(step / 100, pitch, np.inf) for step in range(12) for pitch in range(128)],
    "the ends of the range": [(step / 7, 127 * (step % 2), step / 7) for step in range(80)],
    "one key many times at once": [(step, 60, step + 0.5) for step in range(3) for _ in range(200)],
    "a flood": [(step * 0.005, step * 37 % 128, step * 0.005 + 0.001) for step in range(3000)],
    "days between notes": [(step * 3e5, 60 + step, step * 3e5 + 1e5) for step in range(10)],
    "before time zero": [(step - 20.0, 60 + step, step - 19.0) for step in range(30)],
}


@pytest.mark.parametrize("notes", EXTREMES.values(), ids=EXTREMES)
def test_extreme_input_gives_bounded_values(notes):
    basis = Basis(FAMILY_NAMES)
    for meter, quarter_s in ((None, 0.5), (COMMON_TIME, 0.01), (Meter(1, 64), 20), (Meter(255, 1), 0.5)):
        for look_ahead_s in (0.0, 4.0):
            features, _ = describe(
                basis, marked(notes), look_ahead_s=look_ahead_s, meter=meter, quarter_s=quarter_s
            )
            assert not differing(basis, features, 0, tolerance=20)


@pytest.mark.parametrize("name", FAMILY_NAMES)
def test_a_kernel_writes_only_to_its_own_rows_columns_and_state(name):
    family, rows = family_named(name), marked(random_score(7))
    onsets_s, starts, chord = np.unique(rows[:, 0], return_index=True, return_inverse=True)
    bounds = np.append(starts, len(rows))
    notes = np.zeros((len(rows), COLUMNS))
    notes[:, :HORIZON], notes[:, HORIZON:-2] = rows, np.array(contexts(onsets_s))[chord]
    notes[:, -2:] = np.column_stack([each.reduceat(rows[:, 1], starts) for each in (np.maximum, np.minimum)])[
        chord
    ]
    untouched = notes.copy()
    out = np.zeros((len(rows) + 16, len(family.functions) + 16), np.float32)
    state = np.zeros(family.state_size + 16)
    family.kernel(notes, bounds, 0, len(starts), state[8:-8], out[8:-8, 8:-8])
    assert not differing(Basis([name]), out[8:-8, 8:-8], describe(Basis([name]), rows)[0])
    out[8:-8, 8:-8], state[8:-8] = 0, 0
    assert (out.any(), state.any(), np.array_equal(notes, untouched, equal_nan=True)) == (False, False, True)


def test_every_function_has_its_own_name_and_varies():
    basis = Basis(FAMILY_NAMES)
    repeated = np.vstack([random_score(8, chords=10) + np.array([8, 0, 8]) * turn for turn in range(3)])
    cases = [(marked(random_score(8)), Meter(*meter), 4.0) for meter in ((4, 4), (3, 4), (6, 8))]
    cases += [(repeated, None, 0.42), (repeated, None, 0.0)]
    features = np.vstack(
        [
            describe(
                basis, notes, meter=meter, look_ahead_s=seen_s, last_s=notes[-1, 0] if meter else np.nan
            )[0]
            for notes, meter, seen_s in cases
        ]
    )
    assert len(set(basis.functions)) == basis.size
    assert len(differing(basis, features, features[0])) == basis.size
