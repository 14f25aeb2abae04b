"""The ways in which a score is saved, and what is refused."""

import io
import random
import re
import zipfile
from contextlib import suppress

import pytest

from agogic.errors import InputError
from agogic.files.musicxml import document, export
from agogic.files.sources import read_source
from agogic.midi.smf import decode, encode
from support.scores import bars, direction, dynamic, marked, note, score, words

TUNE = score(bars("C4 D4 E4 F4 | G4:4"), listed=["<part-name>Flûte</part-name>"])
CONTAINER = '<container><rootfiles><rootfile full-path="in/tune.xml"/></rootfiles></container>'


def archive(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, text in members.items():
            packed.writestr(name, text)
    return data.getvalue()


def packed(text):
    return archive({"META-INF/container.xml": CONTAINER, "in/tune.xml": text})


def timewise(text):
    text = re.sub(r'<part id="P0">|</part>', "", text).replace("partwise", "timewise")
    return re.sub(r"(<measure.*?>)(.*?)</measure>", r'\1<part id="P0">\2</part></measure>', text)


@pytest.fixture
def read(tmp_path):
    def read_bytes(data):
        (tmp_path / "score.MXL").write_bytes(data.encode() if isinstance(data, str) else data)
        return read_source(tmp_path / "score.MXL")

    return read_bytes


FORMS = {
    "compressed": packed(TUNE),
    "timewise": timewise(TUNE),
    "UTF-16": TUNE.encode("utf-16"),
    "byte order mark": TUNE.encode("utf-8-sig"),
    "Latin-1": TUNE.replace("?>", ' encoding="ISO-8859-1"?>').encode("latin-1"),
    "spaces": re.sub(r">([\w.]+)<", r">\r\n \1 <", TUNE),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_score_gives_the_same_file(read, form):
    assert encode(read(FORMS[form])) == encode(read(TUNE))


GROWING = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))
REFUSED = {
    "is empty": "",
    "not well-formed": TUNE[:-20],
    "opens with 'html'": "<html/>",
    "has no bars": "<score-partwise/>",
    "names no score": archive({"song.mscx": "<museScore/>"}),
    "cannot be unpacked": packed(TUNE)[:-40],
    "bar 2 of 'Flûte': a <note> has the duration '4,8'": TUNE.replace(">48<", ">4,8<"),
    "pitch cannot be read": TUNE.replace(">G<", ">H<"),
    "<divisions> is '0'": TUNE.replace("<divisions>12", "<divisions>0"),
    "longer than 4096": TUNE.replace(">48<", ">1e300<"),
    "more than 100,000 bars": score(['<barline><repeat direction="backward" times="999999999"/></barline>']),
    "amplification": f'<!DOCTYPE a [<!ENTITY e0 "la">{GROWING}]><score-partwise>&e10;</score-partwise>',
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_played_gets_one_line_with_its_cause(read, cause):
    with pytest.raises(InputError, match=rf"^[^\n]*score\.MXL: [^\n]*{re.escape(cause)}[^\n]*$"):
        read(REFUSED[cause])


def test_the_limits_hold_for_the_unpacked_size_and_the_notes_as_played(read, monkeypatch):
    monkeypatch.setattr(document, "LARGEST_SCORE_BYTES", 10**6)
    with pytest.raises(InputError, match="larger than 1 MB"):
        read(packed(TUNE + " " * 10**6))
    monkeypatch.setattr(export, "MOST_NOTES", 20)
    with pytest.raises(InputError, match="more than 20 notes"):
        read(score([marked("C4", "<ornaments><trill-mark/></ornaments>", 4)]))


def test_a_tempo_that_cannot_be_read_is_a_warning(read):
    assert read(score(['<sound tempo="92,5"/>'])).slips == {"a tempo that is not a number (left out)"}


def test_any_value_anywhere_gives_a_sound_midi_file_or_a_refusal(read):
    ornaments = '<ornaments><tremolo type="start">2</tremolo></ornaments><arpeggiate/><slur type="start"/>'
    first = dynamic("p") + direction('<wedge type="crescendo"/>', '<offset>3</offset><sound tempo="60"/>')
    first += note("D4", 0, "<grace/><staff>1</staff>") + marked("C4+E4", ornaments) + words("rit.")
    second = direction('<pedal type="start"/>') + marked("G4", "<ornaments><turn/></ornaments><fermata/>")
    second += (
        '<backup><duration>6</duration></backup><barline><repeat direction="backward" times="2"/></barline>'
    )
    attributes = "<key><fifths>1</fifths></key><transpose><chromatic>2</chromatic></transpose>"
    pieces = re.split(r'(?<=[>"])(\d+)(?=[<"])', score([first, second], attributes=attributes))
    chance, played = random.Random(0), 0
    for _ in range(600):
        changed = list(pieces)
        for index in chance.sample(range(1, len(pieces), 2), 2):
            changed[index] = chance.choice(["", "0", "-1", "-99", "0.001", "1e-320", "200", "1e308", "nan"])
        with suppress(InputError):
            file = read("".join(changed))
            assert decode(encode(file)).slips == set()
            played += 1
    assert played > 200
