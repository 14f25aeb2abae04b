import gc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import settings as examples
from hypothesis import strategies as st

from agogic.errors import InputError
from agogic.files import render as render_module
from agogic.files.render import render
from agogic.midi.messages import is_note_on
from agogic.midi.metre import Meter
from agogic.midi.smf import decode, encode
from agogic.midi.song import Song
from agogic.predictive.catalog import load_models
from agogic.settings.declarations import Settings
from agogic.system.collector import collector_paused
from support.damaged_files import damaged_files
from support.smf_bytes import NOTE, SLIPS, UNUSUAL, heard_by_mido, smf, two_hands

PIECE = two_hands(8)
AWKWARD = UNUSUAL | {name: data for name, (data, _, _) in SLIPS.items()}


def rendering(data, as_live=False, **changes):
    settings = replace(Settings(seed=1), **changes)
    return render(decode(data), settings, load_models(settings), as_live=as_live)


def rendered(data, **options):
    return encode(rendering(data, **options).file)


def notes(data):
    return sorted(Song.of(decode(data)).notes(), key=lambda note: (note.track, note.pitch, note.onset_s))


def metas(data):
    return [(round(time_s, 6), message) for time_s, message in heard_by_mido(data) if message.is_meta]


def pedalling(data):
    return [message.value for _, message in heard_by_mido(data) if message.is_cc(64)]


@pytest.mark.parametrize("as_live", [False, True])
def test_every_note_comes_back_shaped_in_its_track_near_its_place(as_live):
    before, after = np.array(notes(PIECE)), np.array(notes(rendered(PIECE, as_live=as_live)))
    assert after[:, [2, 4, 5]].tolist() == before[:, [2, 4, 5]].tolist()
    assert 0.002 < np.abs(after[:, 0] - before[:, 0]).max() <= 0.1
    assert len(set(after[:, 3])) > 5


def test_a_coarse_resolution_is_raised_and_meta_events_stay_at_their_times():
    performed = rendered(PIECE)
    assert decode(performed).division == 96 * 7  # the slower tempo's tick is 6.25 ms
    assert metas(performed) == metas(PIECE)


def test_the_resolution_is_not_raised_beyond_what_a_delta_time_holds():
    assert decode(rendered(smf(f"{NOTE} AF FF FF 7F FF 06 00"))).division == 96 * 2


def test_smpte_resolution_is_raised_within_its_frame():
    assert decode(rendered(smf(NOTE, division=0xE704))).division == 0xE728


@pytest.mark.parametrize("off", [{"amount": 0.0}, {"bypass": True}], ids=["amount 0", "bypass"])
@pytest.mark.parametrize("data", [PIECE, *UNUSUAL.values()], ids=["piece", *UNUSUAL])
def test_switched_off_it_returns_the_input(data, off):
    assert rendered(data, **off) == data


@pytest.mark.parametrize("data", AWKWARD.values(), ids=AWKWARD)
def test_an_awkward_file_keeps_its_notes_and_all_that_is_not_ours(data):
    def others(file):
        is_ours = (b"\x80", b"\x90", b"\xb0\x40")
        return [[each for each in track.messages if not each.startswith(is_ours)] for track in file.tracks]

    before, after = decode(data), decode(rendered(data))
    assert others(after) == others(before)
    assert replace(after, tracks=[], division=0) == replace(before, tracks=[], division=0)
    assert [note.pitch for note in notes(encode(after))] == [note.pitch for note in notes(data)]


@examples(derandomize=True, deadline=None, max_examples=300)
@given(damaged_files, st.sampled_from(["grid", "free"]), st.booleans())
def test_whatever_can_be_read_renders_with_each_tracks_notes(data, rubato, as_live):
    def strikes(data):
        return [sum(map(is_note_on, track.messages)) for track in decode(data).tracks]

    try:
        written = strikes(data)
    except InputError:
        reject()
    assert strikes(rendered(data, rubato=rubato, as_live=as_live)) == written


def test_several_slips_make_one_warning():
    (warning,) = rendering(smf("00 FF 59 02 09 00  00 FF 51 03 00 00 00  00 90 3C 80  00 90 3E 81")).warnings
    assert all(words in warning for words in ("key signature", "tempo", "127"))


def test_a_note_that_is_never_released_rings_to_the_end_and_is_released():
    *_, (time_s, last) = [
        pair
        for pair in heard_by_mido(rendered(smf("00 90 3C 40  83 00 FF 06 00")))
        if pair[1].type.startswith("note")
    ]
    assert last.type == "note_off" or last.velocity == 0
    assert time_s == pytest.approx(2.0, abs=0.11)


def test_a_seed_repeats_and_another_differs():
    assert rendered(PIECE, seed=5) == rendered(PIECE, seed=5) != rendered(PIECE, seed=6)


def test_the_size_of_a_step_does_not_change_the_result(monkeypatch):
    whole = np.array(notes(rendered(PIECE)))
    monkeypatch.setattr(render_module, "_EVENTS_PER_STEP", 3)
    assert np.abs(np.array(notes(rendered(PIECE))) - whole).max() < 0.002


def test_each_track_of_type_2_is_played_as_if_alone():
    tune = " ".join(f"00 90 {pitch:02X} 40  60 80 {pitch:02X} 00" for pitch in range(60, 72))
    together = decode(rendered(smf(tune, tune, format=2))).tracks
    assert together == decode(rendered(smf(tune))).tracks * 2


def test_a_meter_overrides_the_files_for_the_model_only():
    in_three = rendered(PIECE, meter=Meter(3, 4))
    assert rendered(PIECE) == rendered(PIECE, meter=Meter(4, 4)) != in_three
    assert metas(in_three) == metas(PIECE)


def test_one_late_pedal_mark_leaves_our_pedal_to_the_rest_but_a_pedalled_piece_gets_none():
    chords = " ".join(
        f"00 90 {key:02X} 40  00 90 40 40  81 40 80 {key:02X} 00  00 80 40 00" for key in [36, 43] * 12
    )
    assert pedalling(rendered(smf(chords), pedal_amount=2.0))
    *ours, down, up = pedalling(rendered(smf(f"{chords} 00 B0 40 65  60 B0 40 00"), pedal_amount=2.0))
    assert (max(ours), ours[-1], down, up) == (127, 0, 0x65, 0)
    mostly = f"{chords} 00 B0 40 65  {chords} {chords} 00 B0 40 00"
    assert pedalling(rendered(smf(mostly), pedal_amount=2.0)) == [0x65, 0]


def test_a_short_latency_changes_the_playing_only_when_asked_to_play_as_live():
    assert (
        rendered(PIECE) == rendered(PIECE, latency_ms=20.0) != rendered(PIECE, latency_ms=20.0, as_live=True)
    )


@pytest.mark.parametrize("as_live", [False, True])
def test_free_rubato_leaves_the_grid_and_takes_the_lyrics_along(as_live):
    performed = rendered(PIECE, rubato="free", tempo_amount=2.0, as_live=as_live)
    lyrics_s = [time_s for time_s, message in metas(performed) if message.type == "lyrics"]
    tune_s, written_s = (
        sorted(n.onset_s for n in notes(data) if n.track == 1) for data in (performed, PIECE)
    )
    assert np.abs(np.subtract(tune_s, written_s)).max() > 0.1
    assert lyrics_s == pytest.approx(tune_s, abs=0.1)


def test_the_collector_is_paused_for_a_render_and_then_left_as_it_was():
    file, settings, meanwhile = decode(PIECE), Settings(), []
    render(file, settings, load_models(settings), progress=lambda _: meanwhile.append(gc.isenabled()))
    assert (set(meanwhile), gc.isenabled()) == ({False}, True)
    with collector_paused():
        rendering(PIECE)
        assert not gc.isenabled()


def test_a_longer_piece_leaves_no_more_for_the_collector():
    def garbage(bars):
        data = two_hands(bars)
        gc.collect()
        with collector_paused():
            rendering(data, melody=0.5, swing=0.5)
            return gc.collect()

    garbage(8)
    assert garbage(200) < garbage(8) + 100
    assert gc.isenabled()
