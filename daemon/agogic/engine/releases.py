"""Pairs each note with whatever ends it, and puts its release on the timeline."""

import math

from agogic.basis.family import CHORD_WINDOW_S
from agogic.engine.channel import Channel
from agogic.engine.foresight import Foresight
from agogic.engine.input_state import ChannelInput, InputState
from agogic.engine.note import LEGATO_OVERLAP_S, MOST_VOICES_ON_A_KEY, InputNote
from agogic.engine.placer import Placer
from agogic.engine.timeline import BEFORE_INPUT, INPUT, Timeline
from agogic.midi.events import Event

_LONGEST_OVERLAP_S = 0.12  # finger legato; longer is heard as a held note
_SHORTEST_NOTE_S = 0.04  # about the shortest that a finger plays
# Two strikes of a key and one note-off may be two voices, or a sender that will never send the other.
# A short tap on a key that has long been held is surely another voice, so that one is trusted for longer.
_ORPHAN_S, _TAPPED_S = 10.0, 120.0


class Releases:
    def __init__(self, state: InputState, timeline: Timeline, placer: Placer, foresight: Foresight) -> None:
        self._input, self._timeline, self._placer, self._foresight = state, timeline, placer, foresight

    def hold(self, note: InputNote, state: ChannelInput) -> None:
        event, pitch = note.on, note.on.data[1]
        voices = state.held.get(pitch)
        if voices is None:
            state.held[pitch] = [note]
        else:
            voices.append(note)
            if len(voices) > MOST_VOICES_ON_A_KEY:
                self._end(voices.pop(0), event, event.time_s, forced=True)

    def pair(self, event: Event, channel: Channel) -> bool:
        """Takes a note-off. False if it ends no note."""
        state, pitch, time_s = self._input.channels[channel], event.data[1], event.time_s
        held, state.prefix = state.held, None
        voices = held.get(pitch)
        if voices and (len(voices) > 1 or voices[0].expires_s < time_s):
            voices[:] = [note for note in voices if note.expires_s >= time_s]
        if not voices:
            held.pop(pitch, None)
            return False
        if len(voices) == 1:
            self._end(voices[0], event, time_s, forced=False)
            del held[pitch]
            return True
        ended = next((note for note in voices if note.on.track == event.track), voices[0])
        voices.remove(ended)
        self._end(ended, event, time_s, forced=False)
        unreleased = self._foresight.unreleased
        if unreleased is None or (event.port, channel.number, pitch) in unreleased:
            self._await_releases(voices, ended, event)
        return True

    def end_notes(self, channel: Channel, cause: Event | None, time_s: float, begun_by_s: float) -> None:
        held = self._input.channels[channel].held
        for pitch, voices in list(held.items()):
            while voices and voices[0].on.time_s <= begun_by_s:
                note = voices.pop(0)
                self._end(note, cause or note.on, time_s, forced=True)
            if not voices:
                del held[pitch]

    def schedule(self, note: InputNote) -> None:
        """Called once the note has ended and, if a model plays it, been struck."""
        off, onset_s, end_s = note.off, note.on.time_s, note.end_s
        assert off is not None
        place_s = wanted_s = end_s
        if note.switch:
            # One that is tapped along with a chord may be momentary, and must still be down for it.
            if end_s - onset_s >= CHORD_WINDOW_S:
                place_s = self._input.switch_place(note.route.channel, end_s)
        elif note.length_ratio != 1 and not note.forced:
            wanted_s = onset_s + (end_s - onset_s) * note.length_ratio
            if wanted_s >= end_s:
                wanted_s = min(wanted_s, end_s + _LONGEST_OVERLAP_S)
            else:
                shortest_s = onset_s + _SHORTEST_NOTE_S
                wanted_s = max(
                    wanted_s, shortest_s, end_s - self._placer.budget.most_shortening_s, note.off_floor_s
                )
                place_s = wanted_s = wanted_s if wanted_s < end_s else end_s
        note.wanted_end_s = wanted_s
        # The notes that one message ends go ahead of all else that it causes, the oldest first.
        rank = BEFORE_INPUT - (off.id - note.on.id) if note.forced and off is not note.on else INPUT
        self._timeline.add(place_s, off.id, rank, self._placer.release, note)

    def _end(self, note: InputNote, cause: Event, time_s: float, forced: bool) -> None:
        route = note.route
        if forced and (route.verbatim or note.expires_s < time_s):
            return
        note.off, note.end_s, note.forced = cause, time_s, forced
        barrier_s = self._input.channels[route.channel].barrier_s
        note.off_floor_s = barrier_s if barrier_s > self._input.system_s else self._input.system_s
        if note.chord is not None:
            self._input.parts[route.player].score.end(note.number, time_s)
        if not note.awaits_strike:
            self.schedule(note)

    def _await_releases(self, voices: list[InputNote], ended: InputNote, off: Event) -> None:
        """Sets how long to wait for the note-offs that a key is still owed."""
        struck_s = voices[-1].on.time_s
        expires_s = off.time_s + _ORPHAN_S
        if off.time_s - struck_s > LEGATO_OVERLAP_S:  # else it is a line of repeated notes that just overlap
            is_tap = ended.expires_s == math.inf and 2 * (off.time_s - struck_s) < struck_s - ended.on.time_s
            # After a lost note-off, each note would wait for the next one's, so the wait is not begun anew.
            expires_s = off.time_s + _TAPPED_S if is_tap else min(expires_s, ended.expires_s)
        for note in voices:
            if not note.plain:
                if expires_s < note.expires_s:
                    self._timeline.add(expires_s, off.id, INPUT, self._expire, note)
                note.expires_s = expires_s

    def _expire(self, place_s: float, note: InputNote) -> None:
        if note.off is not None:
            return
        if note.expires_s > place_s:
            self._timeline.add(note.expires_s, note.on.id, INPUT, self._expire, note)
            return
        note.off, note.end_s, note.wanted_end_s, note.forced = note.on, place_s, place_s, True
        self._placer.release(place_s, note)
