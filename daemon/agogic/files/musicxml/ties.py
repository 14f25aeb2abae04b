"""Joins tied notes into one."""

from agogic.files.musicxml.notation import QUARTER, WrittenNote

_WIDEST_GAP = QUARTER  # a broken chord's notes are often tied over the others into the full chord


def join_ties(notes: list[WrittenNote]) -> list[WrittenNote]:
    """`notes` are in playing order. The first of each tied run takes the length of all."""
    joined = []
    open_ties: dict[int, list[WrittenNote]] = {}
    for note in notes:
        waiting = open_ties.get(note.pitch, [])
        if waiting:
            waiting[:] = [each for each in waiting if _written_end(each) + _WIDEST_GAP >= note.onset]
        first = _tied_from(waiting, note) if waiting else None
        if first is None:
            joined.append(first := note)
        else:
            waiting[:] = [each for each in waiting if each is not first]
            _extend(first, note)
        if note.tied_out:
            open_ties.setdefault(note.pitch, []).append(first)
    return joined


def _written_end(note: WrittenNote) -> int:
    return note.onset + note.rings if note.grace else note.end


def _tied_from(waiting: list[WrittenNote], note: WrittenNote) -> WrittenNote | None:
    # The end of a tie is often unmarked, as it must be where a repeat leads back.
    earlier = [
        each
        for each in waiting
        if (each.onset, each.rank) < (note.onset, note.rank)
        and (note.tied_in or (each.voice == note.voice and _written_end(each) == note.onset))
    ]
    return min(earlier, key=lambda each: (each.voice != note.voice, -_written_end(each)), default=None)


def _extend(first: WrittenNote, note: WrittenNote) -> None:
    if first.grace:
        first.rings = max(_written_end(note) - first.onset, first.rings)
    else:
        first.length = max(_written_end(note) - first.onset, first.length)
    first.marks = first.marks._replace(
        slur_out=note.marks.slur_out, fermata=max(first.marks.fermata, note.marks.fermata)
    )
