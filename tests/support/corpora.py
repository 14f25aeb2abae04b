"""Tiny corpora, played by an imaginary musician whose habits a model should learn."""

import csv

import numpy as np

from agogic.midi.song import Note, note_messages, write_song

KIT = 9
KICK, SNARE, HAT = 36, 38, 42
_SPELLINGS = ("C,n", "C,#", "D,n", "E,b", "E,n", "F,n", "F,#", "G,n", "A,b", "A,n", "B,b", "B,n")


def keyboard_score(seed, bars=12):
    """Rows of onset and length in quarters, and pitch: eighths over a bass in half notes."""
    rng = np.random.default_rng(seed)
    melody = [(step / 2, 0.5, int(rng.integers(64, 84))) for step in range(8 * bars)]
    return sorted(melody + [(2.0 * step, 2.0, int(rng.integers(40, 56))) for step in range(2 * bars)])


def keyboard_notes(seed, bars=12, accent=15, held=0.9, spread_s=0.008):
    """At 120 bpm, with a melody that is louder than its bass, and accents on the beat."""
    rng, notes = np.random.default_rng([seed, 1]), []
    for quarters, length, pitch in keyboard_score(seed, bars):
        onset_s = 2 + quarters / 2 + rng.normal(0, spread_s)
        velocity = 45 + 20 * (pitch > 60) + accent * (quarters % 1 == 0) + rng.normal(0, 3)
        notes.append(
            Note(onset_s, onset_s + held * length / 2 * rng.uniform(0.9, 1.1), pitch, round(velocity))
        )
    return notes


def drum_notes(seed, bars=12, accent=25, late_s=0.0, spread_s=0.008, division=2, channel=KIT):
    """At 120 bpm, with hi-hats that are louder on the beat by `accent`."""
    rng = np.random.default_rng([seed, 2])
    strokes = [
        (step / division, HAT, 60 + accent * (step % division == 0)) for step in range(4 * division * bars)
    ]
    strokes += [(beat, SNARE, 105) if beat % 2 else (beat, KICK, 80) for beat in range(4 * bars)]
    notes = []
    for quarters, key, velocity in strokes:
        onset_s = 2 + quarters / 2 + late_s + rng.normal(0, spread_s)
        notes.append(Note(onset_s, onset_s + 0.05, key, round(velocity + rng.normal(0, 4)), channel))
    return notes


def freely(notes):
    """The notes with no click: slower, and with a tempo that sways by a tenth."""

    def sway(time_s):
        return 1.137 * time_s + 0.3 * np.sin(time_s / 3)

    return [note._replace(onset_s=sway(note.onset_s), end_s=sway(note.end_s)) for note in notes]


def write_take(path, notes):
    write_song(path, note_messages(notes))
    return path


def write_groove(folder, takes=6):
    """Drummers who accent more or less. The last take is the validation split."""
    folder.mkdir(parents=True)
    with (folder / "info.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "split", "beat_type", "time_signature", "midi_filename"])
        for take in range(takes):
            write_take(folder / f"{take}.mid", drum_notes(take, accent=10 + 10 * (take % 3)))
            table.writerow(
                [f"d/{take}", "train" if take < takes - 1 else "validation", "beat", "4-4", f"{take}.mid"]
            )
    return folder


def write_solos(folder, seeds):
    """As the Weimar Jazz Database has them: eighths that are louder the higher they are."""
    folder.mkdir(parents=True)
    for seed in seeds:
        pitches = np.random.default_rng(seed).integers(55, 80, 96).tolist()
        notes = [Note(step / 4, step / 4 + 0.2, pitch, pitch + 20) for step, pitch in enumerate(pitches)]
        write_take(folder / f"{seed}.mid", notes)
        rows = [
            f"{step // 8},{step // 2 % 4 + 1},{step % 2 + 1},2,4,0.5,{step / 4},0.2,{pitch}"
            for step, pitch in enumerate(pitches)
        ]
        header = "bar,beat,tatum,division,period,beatdur,onset,duration,pitch"
        (folder / f"{seed}.csv").write_text("\n".join([header, *rows]))
    return folder


def write_match(path, score, notes, old=False, meter=(4, 4)):
    """Version 5.0 if `old`, else 1.0.0. A note of None was left out. The pedal is down in every other bar."""
    top, bottom = meter
    lines = [
        f"info(matchFileVersion,{'5.0' if old else '1.0.0'}).",
        "info(midiClockUnits,480).",
        "info(midiClockRate,500000).",
        f"meta(timeSignature,{top}/{bottom},1,0.0)."
        if old
        else f"scoreprop(timeSignature,{top}/{bottom},1:1,0,0.0).",
    ]
    for number, ((quarters, length, pitch), note) in enumerate(zip(score, notes, strict=True)):
        start, end = quarters * bottom / 4, (quarters + length) * bottom / 4
        name = f"[{_SPELLINGS[pitch % 12]}],{pitch // 12 - 1}"
        place = f"{int(start // top) + 1}:{int(start % top) + 1},{'1/8' if start % 1 else 0}"
        played = "deletion"
        if note:
            on, off = round(note.onset_s * 960), round(note.end_s * 960)
            fields = (
                f"{name},{on},{off},{off + 99},{note.velocity}"
                if old
                else f"{pitch},{on},{off},{note.velocity},0,0"
            )
            played = f"note(n{number},{fields})"
        lines.append(f"snote(n{number},{name},{place},1/8,{start:.4f},{end:.4f},[v1])-{played}.")
    lines += [f"sustain({1920 * bar},{127 * (bar % 2)})." for bar in range(1, int(score[-1][0] / 4) + 2)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def write_aligned(folder, seeds):
    """A folder a piece, each with one performance in either version of the format."""
    for seed in seeds:
        for old in (False, True):
            notes = keyboard_notes(seed, accent=10 + 10 * old)
            write_match(folder / f"piece{seed}" / f"{old}.match", keyboard_score(seed), notes, old)
    return folder
