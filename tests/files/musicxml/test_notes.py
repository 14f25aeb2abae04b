"""Which notes a score plays, and when."""

import pytest

from support.scores import backup, bars, direction, marked, note, words

FORWARD = '<barline location="left"><repeat direction="forward"/></barline>'
BACK = '<barline><repeat direction="backward"/></barline>'
THRICE = BACK.replace("/>", ' times="3"/>')
TIE, TIED = '<tied type="start"/>', '<tied type="stop"/>'
IN_D = "<key><fifths>2</fifths></key>"


def heard(song):
    """Pitch, onset and length, in quarters."""
    return [(n.pitch, round(2 * n.onset_s, 2), round(2 * (n.end_s - n.onset_s), 2)) for n in song.notes()]


def pitches(song):
    return [each.pitch for each in song.notes()]


def ending(passes, bar):
    start, stop = (
        f'<barline><ending number="{passes}" type="{kind}"/></barline>' for kind in ("start", "stop")
    )
    return start + bar + stop


def sound(attributes):
    return f"<sound {attributes}/>"


A, B, C, D, E = (note(f"{step}4", 4) for step in "ABCDE")
FORMS = {
    "ABAB": [A, B + BACK],
    "ABBC": [A, FORWARD + B + BACK, C],
    "AAAB": [A + THRICE, B],
    "AABB": [A + BACK, B + BACK],
    "ABACD": [A, ending(1, B + BACK), ending(2, C), D],
    "ABAC": [A, ending(1, B + BACK), C],
    "ABABAC": [A, ending("1, 2", B + BACK), ending(3, C)],
    "ABACAD": [A, ending(1, B + BACK), ending(2, C + BACK), ending(3, D)],
    "ABACDD": [A, ending(1, B + BACK), ending(2, C), D + BACK],
    "ABACDEDA": [A, ending(1, B + BACK), ending(2, C), FORWARD + D, ending(1, E + BACK), ending(2, A)],
    "AABA": [A + sound('fine="yes"') + BACK, B + sound('dacapo="yes"')],
    "ABCAB": [A, B + words("Fine"), C + words("D.C. al Fine")],
    "ABACDAC": [A, ending(1, B + BACK), ending(2, C + words("Fine")), D + words("Da capo")],
    "ABCBDD": [
        A,
        direction("<segno/>") + B + words("To Coda"),
        C + words("D.S. al Coda"),
        direction("<coda/>") + FORWARD + D + BACK,
    ],
    "ABCABD": [A, B + direction("<coda/>"), C + words("D.C. al Coda"), direction("<coda/>") + D],
    "ABABCC": [A, B + sound('dacapo="yes"'), FORWARD + C + BACK],
    "AB": [A, B + words("D.S.")],
}


@pytest.mark.parametrize("form", FORMS)
def test_repeats_endings_and_jumps_give_the_form(play, form):
    assert "".join("C D EF G A B"[pitch - 60] for pitch in pitches(play(FORMS[form]))) == form


def test_voices_chords_rests_and_tuplets_fall_in_place(play):
    upper = note("C5", 1 / 3) * 3 + note("r") + note("E5+G5", 2)
    assert heard(play([upper + backup(4) + note("F#2", 4, "<voice>2</voice>"), note("Bb3")])) == [
        *[(42, 0, 4), (72, 0, 0.33), (72, 0.33, 0.33), (72, 0.67, 0.33)],
        *[(76, 2, 2), (79, 2, 2), (58, 4, 1)],
    ]


def test_a_tie_leads_into_both_endings_and_one_without_an_end_stays_short(play):
    held = marked("C4", TIED, 4)
    song = play([marked("C4", TIE, 4), ending(1, held + BACK), ending(2, held), marked("D4", TIE, 4), E])
    assert heard(song) == [(60, 0, 8), (60, 8, 8), (62, 16, 4), (64, 20, 4)]


def test_a_backup_past_the_bar_line_does_not_stretch_the_bar(play):
    lost = backup(900) + "<forward><duration>10776</duration></forward>" + note("E4", 2)
    assert heard(play([note("C4", 4) + lost, D])) == [(60, 0, 4), (64, 2, 2), (62, 4, 4)]


def test_a_short_grace_comes_before_the_beat_and_an_appoggiatura_on_it(play):
    short, long = note("D4", 0, '<grace slash="yes"/>'), note("F4", 0, "<grace/><type>quarter</type>")
    assert heard(play([note("C4") + short + note("C4") + long + note("E4", 2)])) == [
        *[(60, 0, 0.85), (62, 0.85, 0.15), (60, 1, 1), (65, 2, 1), (64, 3, 1)]
    ]


def test_a_grace_that_opens_the_piece_delays_its_note(play):
    assert heard(play([note("D4", 0, '<grace slash="yes"/>') + C])) == [(62, 0, 0.15), (60, 0.15, 3.85)]


@pytest.mark.parametrize(
    ("ornament", "expected"),
    [
        ("<trill-mark/>", [64, 66, 64, 66, 64, 66, 64]),
        ("<trill-mark/><accidental-mark>natural</accidental-mark>", [64, 65, 64, 65, 64, 65, 64]),
        ("<mordent/>", [64, 62, 64]),
        ("<inverted-mordent/>", [64, 66, 64]),
        ("<turn/>", [66, 64, 62, 64]),
        ("<delayed-turn/>", [64, 66, 64, 62, 64]),
        ('<tremolo type="single">2</tremolo>', [64] * 4),
        ("<schleifer/>", [64]),
    ],
)
def test_an_ornament_fills_its_note_from_the_key(play, ornament, expected):
    song = play([marked("E4", f"<ornaments>{ornament}</ornaments>")], attributes=IN_D)
    assert (pitches(song), song.notes()[0].onset_s, song.notes()[-1].end_s) == (expected, 0, 0.5)


def test_a_trill_that_is_written_out_in_hidden_notes_is_played_once(play):
    hidden = "".join(note(name, 0.5, "<voice>2</voice>", 'print-object="no"') for name in ("F4", "D4"))
    song = play([marked("E4", "<ornaments><trill-mark/></ornaments>") + backup(1) + hidden])
    assert pitches(song) == [64, 65, 62]


def test_a_tremolo_between_two_notes_alternates(play):
    first, second = (
        f'<ornaments><tremolo type="{kind}">1</tremolo></ornaments>' for kind in ("start", "stop")
    )
    song = play([marked("C4", first) + marked("G4", second)])
    assert heard(song) == [(60, 0, 0.5), (67, 0.5, 0.5), (60, 1, 0.5), (67, 1.5, 0.5)]


def test_an_arpeggio_rolls_through_both_hands_and_ends_together(play):
    low = note("C3", 4, "<voice>2</voice><notations><arpeggiate/></notations>")
    assert heard(play([marked("G4", "<arpeggiate/>", 4) + backup(4) + low])) == [(48, 0, 4), (67, 0.07, 3.93)]


def test_a_transposing_instrument_sounds_at_concert_pitch(play):
    song = play(bars("D4"), attributes=IN_D + "<transpose><chromatic>-2</chromatic></transpose>")
    assert (pitches(song), b"\xff\x59\0\0" in song.messages) == ([60], True)


def test_cues_muted_notes_and_doubling_tablature_are_silent(play):
    tab = '<clef number="1"><sign>G</sign></clef><clef number="2"><sign>TAB</sign></clef>'
    bar = note("C4") + note("D4", 1, "<cue/>") + note("E4", 1, "", 'dynamics="0"')
    assert pitches(play([bar + note("F4", 1, "<staff>2</staff>")], attributes=tab)) == [60]


def test_a_keyboards_small_notes_are_played(play):
    assert pitches(play([note("D4", 1, "<cue/>")], attributes="<staves>2</staves>")) == [62]


def test_a_bar_repeat_sign_plays_the_bar_before(play):
    style = '<measure-style><measure-repeat type="start">1</measure-repeat></measure-style>'
    sign = f"<attributes>{style}</attributes>"
    assert heard(play([C, sign + note("r", 4)])) == [(60, 0, 4), (60, 4, 4)]
