"""Dynamics, tempo, pedal and instruments, and the marks that go to the model."""

from math import isnan

import pytest

from agogic.files.musicxml.reader import marks_by_id
from agogic.midi.metre import Meter
from support.scores import backup, bars, direction, dynamic, marked, note, score, words

(FOUR,) = bars("C4 D4 E4 F4")
BACK = '<barline><repeat direction="backward"/></barline>'


def velocities(song):
    return [each.velocity for each in song.notes()]


def marks(song, field):
    return [getattr(each, field) for each in song.marks.values()]


def tempo_at(song, quarters):
    grid = song.grid
    return 60 / grid.quarter_lengths_s[sum(start <= quarters for start in grid.tempo_quarters) - 1]


def controller(song, number):
    return [(round(e.time_s, 2), e.data[2]) for e in song.events() if e.data[:2] == bytes([0xB0, number])]


def wedge(kind):
    return direction(f'<wedge type="{kind}"/>')


def test_a_hairpin_leads_to_its_dynamic_and_a_repeat_starts_as_it_did(play):
    song = play(
        [dynamic("p") + wedge("crescendo") + FOUR + wedge("stop"), dynamic("f") + note("G4", 4) + BACK]
    )
    assert velocities(song) == [49, 61, 73, 84, 96] * 2
    assert marks(song, "dynamic")[:6] == [-1.5] * 4 + [1.5, -1.5]
    assert marks(song, "dynamic_age")[:5] == [0, 1, 2, 3, 0]
    assert marks(song, "hairpin")[:5] == [1, 1, 1, 1, 0]
    assert marks(song, "hairpin_progress")[:4] == [0, 0.25, 0.5, 0.75]


def test_a_word_is_a_hairpin_and_without_a_goal_it_moves_one_step(play):
    levels = velocities(play([dynamic("f") + words("poco dim.") + FOUR, *[FOUR] * 9]))
    assert (levels[0], levels[4], levels[8], levels[-1]) == (96, 88, 80, 80)


def test_a_stress_lasts_one_note_and_the_writers_own_velocities_hold(play):
    own = direction("<dynamics><p/></dynamics>", '<sound dynamics="50"/>')
    bar = dynamic("fp") + note("C4") + note("C4") + own + note("C4") + note("C4", 1, "", 'dynamics="100"')
    song = play([bar])
    assert (velocities(song), marks(song, "accent")) == ([69, 49, 45, 90], [2, 0, 0, 0])


def test_each_hand_keeps_a_dynamic_of_its_own(play):
    left = direction("<dynamics><pp/></dynamics>", "<staff>2</staff>")
    song = play(
        [dynamic("f") + note("C5") + backup(1) + left + note("C3", 1, "<voice>5</voice><staff>2</staff>")]
    )
    assert (velocities(song), marks(song, "staff"), marks(song, "voice")) == ([33, 96], [1, 0], [0, 0])


def test_slurs_and_articulations_reach_every_note_of_their_chords(play):
    slurred = marked("C4+E4", '<slur type="start"/>') + note("D4") + marked("E4", '<slur type="stop"/>')
    song = play([slurred + marked("F4+A4", "<articulations><staccato/><unheard-of/></articulations>")])
    assert marks(song, "slur_in") == [0, 0, 1, 1, 0, 0]
    assert marks(song, "slur_out") == [1, 1, 1, 0, 0, 0]
    assert marks(song, "staccato") == [0, 0, 0, 0, 1, 1]
    assert [each.end_s for each in song.notes()[-2:]] == [1.75, 1.75]
    assert isnan(marks(song, "dynamic")[0])


def test_training_gets_the_marks_that_rendering_gets(play, tmp_path):
    tied = note("D4", 2, '<notations><tied type="start"/></notations>', 'id="b"')
    bar = dynamic("ff") + note("C4", 1, "", 'id="a"') + tied + marked("D4", '<tied type="stop"/><fermata/>')
    (tmp_path / "ids.xml").write_text(score([bar]))
    found = marks_by_id(tmp_path / "ids.xml")
    assert ([found["a"], found["b"]], found["b"].fermata) == (list(play([bar]).marks.values()), 1)


@pytest.mark.parametrize(
    ("mark", "expected"),
    [
        (words("Allegro ma non troppo"), 132),
        (words("Très modéré"), 108),
        (words("Adagio (\u2669. = 40)"), 60),
        (words("dolce"), 120),
        (direction("<words>Largo</words>", '<sound tempo="71.5"/>'), 71.5),
        (direction("<metronome><beat-unit>half</beat-unit><per-minute>c. 50</per-minute></metronome>"), 100),
    ],
)
def test_the_tempo_comes_from_a_number_or_else_a_word(play, mark, expected):
    assert tempo_at(play([mark + FOUR]), 0) == pytest.approx(expected, abs=0.001)


def test_a_ritardando_lasts_until_a_tempo_and_a_repeat_takes_up_the_first_tempo(play):
    song = play(
        [words("Largo") + FOUR, words("rit.") + FOUR, words("a tempo") + FOUR, words("Presto") + FOUR + BACK]
    )
    tempos = [tempo_at(song, quarters) for quarters in (3, 7.9, 8, 12, 16)]
    assert tempos == pytest.approx([48, 0.8 * 48, 48, 180, 48], rel=1e-4)
    assert marks(song, "tempo_change")[3:9] == [0, -1, -1, -1, -1, 0]


def test_a_fermata_holds_all_parts_from_their_last_attack(play):
    song = play([marked("C5", "<fermata/>", 4), FOUR], [FOUR, FOUR])
    assert [tempo_at(song, quarters) for quarters in (2, 3, 4)] == pytest.approx([120, 120 / 1.75, 120])


def test_bar_lines_stay_in_place_after_an_upbeat(play):
    grid = play(bars("C4:0.5 | C4:4 | C4:4")).grid
    assert (grid.meter_quarters, grid.meters) == ([0, 0.5], [Meter(1, 8), Meter(4, 4)])


def test_each_pedal_mark_changes_the_pedal_and_the_end_lifts_it(play):
    down = direction('<pedal type="start"/>')
    song = play([down + words("una corda") + FOUR, down + FOUR, words("tre corde") + FOUR])
    assert controller(song, 64) == [(0, 127), (2, 0), (2.06, 127), (6, 0)]
    assert controller(song, 67) == [(0, 127), (4, 0)]


def test_a_pedal_that_is_lifted_at_a_repeat_sign_is_lifted_on_both_passes(play):
    down, up = (direction(f'<pedal type="{kind}"/>') for kind in ("start", "stop"))
    song = play([FOUR, down + FOUR + up + BACK, FOUR])
    assert controller(song, 64) == [(2, 127), (4, 0), (6, 127), (8, 0)]


def test_a_lone_pedal_mark_does_not_blur_the_whole_piece(play):
    song = play([direction('<pedal type="start"/>') + FOUR, *[FOUR] * 7])
    assert controller(song, 64) == [(0, 127), (2, 0)]


def test_each_part_has_a_named_track_with_its_program(play):
    oboe = (
        '<part-name>Solo</part-name><midi-instrument id="a"><midi-program>69</midi-program></midi-instrument>'
    )
    plucked = note("C3") + words("pizz.") + note("C3") + words("arco") + note("C3")
    song = play([FOUR], [plucked], listed=[oboe, "<part-name>Violoncello</part-name>"])
    assert [each.data.hex() for each in song.events() if each.data[0] >> 4 == 0xC] == [
        "c044",
        "c12a",
        "c12d",
        "c12a",
    ]
    assert {b"\xff\x03Solo", b"\xff\x03Violoncello"} <= set(song.messages)


def test_unpitched_notes_play_the_kit_and_a_percussionists_others_do_not(play):
    def hit(more):
        place = "<display-step>G</display-step><display-octave>5</display-octave>"
        return f"<note><unpitched>{place}</unpitched><duration>12</duration>{more}</note>"

    named = '<midi-instrument id="k"><midi-unpitched>37</midi-unpitched></midi-instrument>'
    song = play(
        [hit('<instrument id="k"/>')], [hit("<notehead>x</notehead>") + note("C3")], listed=[named, ""]
    )
    assert [(each.channel, each.pitch) for each in song.notes()] == [(9, 36), (9, 42), (0, 48)]


def test_no_two_of_many_parts_share_a_channel_or_take_the_kits(play):
    strikes = [event for event in play(*[bars("C4")] * 33).events() if event.data[0] >> 4 == 9]
    places = {(event.port, event.data[0] & 15) for event in strikes}
    assert (len(places), any(channel == 9 for _, channel in places)) == (33, False)
