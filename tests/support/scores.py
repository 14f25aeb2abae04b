"""Small MusicXML scores from a shorthand."""

import re

DIVISIONS = 12  # to a quarter
_NOTE = re.compile(r"(?:r|([A-G])([#b]?)(\d))")


def note(name, quarters=1, inside="", attributes=""):
    """`name` is such as "F#4", "C4+E4" or "r". `inside` goes into the first note of a chord."""
    notes = []
    for index, each in enumerate(name.split("+")):
        step, accidental, octave = _NOTE.fullmatch(each).groups()
        alter = {"#": 1, "b": -1}.get(accidental, 0)
        pitch = f"<pitch><step>{step}</step><alter>{alter}</alter><octave>{octave}</octave></pitch>"
        duration = f"<duration>{quarters * DIVISIONS:g}</duration>" if quarters else ""
        body = f"{pitch if step else '<rest/>'}{duration}{'<chord/>' if index else inside}"
        notes.append(f"<note {attributes}>{body}</note>")
    return "".join(notes)


def marked(name, notations, quarters=1):
    return note(name, quarters, f"<notations>{notations}</notations>")


def direction(kind, more=""):
    return f"<direction><direction-type>{kind}</direction-type>{more}</direction>"


def words(text):
    return direction(f"<words>{text}</words>")


def dynamic(letters):
    return direction(f"<dynamics><{letters}/></dynamics>")


def backup(quarters):
    return f"<backup><duration>{quarters * DIVISIONS}</duration></backup>"


def bars(text):
    """From such as "C4 D4:2 r | E4+G4:4", where the numbers are lengths in quarters."""
    return [
        "".join(note(name, float(length or 1)) for name, _, length in (each.partition(":") for each in bar))
        for bar in map(str.split, text.split("|"))
    ]


def score(*parts, attributes="", listed=None):
    """Each part is a list of bars. `listed` is what the part list says of each."""
    meter = "<time><beats>4</beats><beat-type>4</beat-type></time>"
    opening = f"<attributes><divisions>{DIVISIONS}</divisions>{attributes}{meter}</attributes>"
    names = listed or ["<part-name>Piano</part-name>"] * len(parts)
    text = "".join(f'<score-part id="P{index}">{each}</score-part>' for index, each in enumerate(names))
    text = f'<?xml version="1.0"?><score-partwise><part-list>{text}</part-list>'
    for index, part in enumerate(parts):
        measures = (
            f'<measure number="{number}">{opening * (number == 1)}{bar}</measure>'
            for number, bar in enumerate(part, 1)
        )
        text += f'<part id="P{index}">{"".join(measures)}</part>'
    return text + "</score-partwise>"
