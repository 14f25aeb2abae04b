"""Reads the input: pairs note-offs with their notes, forms chords, and puts everything on the timeline."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from agogic.basis.chords import ChordGrouper
from agogic.basis.family import CHORD_WINDOW_S
from agogic.engine.channel import Channel
from agogic.engine.note import LEGATO_OVERLAP_S, MOST_VOICES_ON_A_KEY, InputNote
from agogic.engine.part import Part
from agogic.engine.placer import Placer
from agogic.engine.routing import Route, Router
from agogic.engine.timeline import AFTER_INPUT, BEFORE_INPUT, INPUT, Timeline
from agogic.midi.events import Event
from agogic.midi.messages import (
    ENDS_NOTES,
    LOOP_POINT,
    PEDALS,
    RESET_CONTROLLERS,
    SUSTAIN,
    VELOCITY_PREFIX,
    control_change,
    controller_of,
)
from agogic.midi.transport import SAME_MOMENT_S

_LONGEST_OVERLAP_S = 0.12  # finger legato; longer is heard as a held note
_SHORTEST_NOTE_S = 0.04  # about the shortest that a finger plays
# Two strikes of a key and one note-off may be two voices, or a sender that will never send the other.
# A short tap on a key that has long been held is surely another voice, so that one is trusted for longer.
_ORPHAN_S, _TAPPED_S = 10.0, 120.0
_STEADY_WARNING_S = 0.5  # time for the rubato to come home before a drum enters
_INSTANT_S = 1e-7


@dataclass(slots=True)
class _ChannelInput:
    """One channel's input, up to the last event fed."""

    held: dict[int, list[InputNote]] = field(default_factory=dict)  # by pitch, oldest first
    pedals: dict[int, Event] = field(default_factory=dict)  # by controller, those that are down
    controlled_s: float = -math.inf  # the last controller's place in the timeline
    barrier_s: float = -math.inf  # that of the last one that a note-off may not pass
    pedalling: Part | None = None  # whose sustain pedal it holds down
    prefix: Event | None = None  # a velocity prefix, if that was the last message


class Intake:
    def __init__(
        self, router: Router, timeline: Timeline, placer: Placer, notice: Callable[[str], None]
    ) -> None:
        self.parts: dict[Channel, Part] = {}
        self._router, self._timeline, self._placer, self._notice = router, timeline, placer, notice
        self._inputs: defaultdict[Channel, _ChannelInput] = defaultdict(_ChannelInput)
        self._chords = ChordGrouper()
        self._taken_prefixes: set[int] = set()
        self._system_s = self._steady_s = -math.inf

    @property
    def last_held_onset_s(self) -> float:
        held = (voices for state in self._inputs.values() for voices in state.held.values())
        return max((note.on.time_s for voices in held for note in voices), default=-math.inf)

    def note_on(self, event: Event, route: Route, overloaded: bool) -> None:
        time_s, (_, pitch, velocity), placer = event.time_s, event.data, self._placer
        plain, state = route.plain or overloaded, self._inputs[route.channel]
        if pitch in route.switches and not plain:
            note = InputNote(event, route, velocity, time_s, plain, switch=True)
            self._timeline.add(
                self._switch_place(route.channel, time_s), event.id, INPUT, placer.strike_switch, note
            )
        else:
            chord_s = self._chords.add(time_s, placer.budget.chord_window_s)
            note = InputNote(event, route, velocity, chord_s, plain)
            if plain or route.drums:
                self._announce_steady(note)
            if route.model is not None and not plain and time_s < self._chords.closes_s:
                opened = (self.parts.get(route.player) or self._new_part(route.player)).add(note)
                if opened and route.drums:
                    placer.ensemble.hits.append(opened)
            if state.prefix:
                self._take_prefix(state, note)
            if route.slow_keys and not plain:
                ahead_s = min(route.restrike_gap_s, placer.budget.look_ahead_s)
                place_s = max(time_s - ahead_s, state.controlled_s, self._system_s)
                self._timeline.add(place_s, event.id, INPUT, placer.clear_key, note)
            self._timeline.add(time_s, event.id, INPUT, placer.strike, note)
        voices = state.held.get(pitch)
        if voices is None:
            state.held[pitch] = [note]
        else:
            voices.append(note)
            if len(voices) > MOST_VOICES_ON_A_KEY:
                self._end(voices.pop(0), event, time_s, forced=True)

    def note_off(self, event: Event, route: Route) -> None:
        state, pitch, time_s = self._inputs[route.channel], event.data[1], event.time_s
        held, state.prefix = state.held, None
        voices = held.get(pitch)
        while voices and voices[0].expires_s < time_s:
            del voices[0]
        if not voices:
            held.pop(pitch, None)
            self.control(event, route)  # it ends nothing that we know of, but it may end something
            return
        if len(voices) == 1:
            self._end(voices[0], event, time_s, forced=False)
            del held[pitch]
            return
        ended = next((note for note in voices if note.on.track == event.track), voices[0])
        voices.remove(ended)
        self._end(ended, event, time_s, forced=False)
        unreleased = self._router.foresight.unreleased
        if unreleased is None or (event.port, route.channel.number, pitch) in unreleased:
            self._await_releases(voices, ended, event)

    def control(self, event: Event, route: Route) -> None:
        data, time_s, channel = event.data, event.time_s, route.channel
        controller = controller_of(data)
        if controller == VELOCITY_PREFIX and not route.plain:
            self._inputs[channel].prefix = event
            self._timeline.add(time_s, event.id, INPUT, self._place_prefix, (event, route, False))
            return
        self._router.observe(channel, data)
        if controller in ENDS_NOTES:
            for governed in route.governed:
                self.end_notes(governed, event, time_s, time_s)
            if route.master is channel and route.player in self.parts:
                self.parts[route.player].jump(time_s, time_s)
        elif controller in PEDALS:
            route = self._pedal_moves(event, route)
        elif controller == RESET_CONTROLLERS:
            self._hear_pedal(route.master, None, time_s)
        elif controller == LOOP_POINT and not route.verbatim:
            self._placer.add_boundary(time_s)
        self._place_control(event, route, INPUT)

    def system(self, event: Event) -> None:
        if self._router.observe_system(event.port, event.data):
            for channel in self._router.channels(event.port):
                self._hear_pedal(channel, None, event.time_s)
            self._timeline.add(event.time_s, event.id, BEFORE_INPUT, self._placer.reset, event)
        self._system_s = event.time_s
        self._placer.system_messages_s.append(event.time_s)
        self._timeline.add(self._system_s, event.id, INPUT, self._placer.system, event)

    def jump(self, time_s: float, event: Event) -> None:
        for part in self.parts.values():
            part.jump(time_s, event.time_s)
        place_s = max(time_s - SAME_MOMENT_S, event.time_s - self._placer.budget.look_ahead_s)
        self._timeline.add(place_s, event.id, BEFORE_INPUT, self._placer.jump, event)

    def silence(self, cause: Event | None, time_s: float, begun_by_s: float) -> None:
        """Releases, at `time_s`, the notes and pedals that went down by `begun_by_s` on the cause's port."""
        for channel in self._router.channels(cause.port if cause else None):
            state = self._inputs[channel]
            if not (state.held or state.pedals):
                continue
            self.end_notes(channel, cause, time_s, begun_by_s)
            route = self._router.route(channel.port, channel.number)
            for number, pressed in list(state.pedals.items()):
                if pressed.time_s <= begun_by_s and not route.verbatim:
                    del state.pedals[number]
                    lifted = control_change(channel.number, number, 0)
                    up = Event(time_s, lifted, (cause or pressed).id, channel.port)
                    if number == SUSTAIN:
                        self._hear_pedal(route.master, None, time_s)
                    self._place_control(up, route, BEFORE_INPUT if cause else AFTER_INPUT)

    def end_notes(self, channel: Channel, cause: Event | None, time_s: float, begun_by_s: float) -> None:
        held = self._inputs[channel].held
        for pitch, voices in list(held.items()):
            while voices and voices[0].on.time_s <= begun_by_s:
                note = voices.pop(0)
                self._end(note, cause or note.on, time_s, forced=True)
            if not voices:
                del held[pitch]

    def close_chord(self) -> None:
        """The open chord is about to be decided. A straggler on its very instant only rides the warp."""
        self._chords.close()

    def schedule_release(self, note: InputNote) -> None:
        """Called once the note has been both decided and ended."""
        off, onset_s, end_s = note.off, note.on.time_s, note.end_s
        assert off is not None
        place_s = wanted_s = end_s
        if note.switch:
            # One that is tapped along with a chord may be momentary, and must still be down for it.
            if end_s - onset_s >= CHORD_WINDOW_S:
                place_s = self._switch_place(note.route.channel, end_s)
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
        rank = BEFORE_INPUT if note.forced and off is not note.on else INPUT
        self._timeline.add(place_s, off.id, rank, self._placer.release, note)

    def _end(self, note: InputNote, cause: Event, time_s: float, forced: bool) -> None:
        route = note.route
        if forced and (route.verbatim or note.expires_s < time_s):
            return
        note.off, note.end_s, note.forced = cause, time_s, forced
        barrier_s = self._inputs[route.channel].barrier_s
        note.off_floor_s = barrier_s if barrier_s > self._system_s else self._system_s
        if note.chord is not None:
            self.parts[route.player].score.end(note.number, time_s)
        if note.decided:
            self.schedule_release(note)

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

    def _take_prefix(self, state: _ChannelInput, note: InputNote) -> None:
        prefix, state.prefix = state.prefix, None
        window_s = self._placer.budget.chord_window_s
        if prefix and note.on.time_s < prefix.time_s + window_s and prefix.time_s >= self._system_s:
            note.prefix = prefix
            self._taken_prefixes.add(prefix.id)

    def _place_prefix(self, place_s: float, subject: tuple[Event, Route, bool]) -> None:
        """One that a note has taken is played with that note. Any other is an ordinary controller."""
        event, route, _ = subject
        if event.id in self._taken_prefixes:
            self._taken_prefixes.remove(event.id)
            return
        if (state := self._inputs[route.channel]).prefix is event:
            state.prefix = None
        self._placer.control(place_s, subject)

    def _expire(self, place_s: float, note: InputNote) -> None:
        if note.off is not None:
            return
        if note.expires_s > place_s:
            self._timeline.add(note.expires_s, note.on.id, INPUT, self._expire, note)
            return
        note.off, note.end_s, note.wanted_end_s, note.forced = note.on, place_s, place_s, True
        self._placer.release(place_s, note)

    def _place_control(self, event: Event, route: Route, rank: int) -> None:
        is_curve = route.is_free_curve(event.data)
        for channel in route.governed:
            state = self._inputs[channel]
            state.controlled_s, state.prefix = event.time_s, None
            if not is_curve:
                state.barrier_s = event.time_s
        self._timeline.add(event.time_s, event.id, rank, self._placer.control, (event, route, rank != INPUT))

    def _pedal_moves(self, event: Event, route: Route) -> Route:
        _, number, value = event.data
        if value:  # half pedal counts
            self._inputs[route.channel].pedals[number] = event
        else:
            self._inputs[route.channel].pedals.pop(number, None)
        if number == SUSTAIN:
            route = self._router.join(event.port, route.channel.number) if value else route
            self._hear_pedal(route.master, route.player if value else None, event.time_s)
        return route

    def _hear_pedal(self, master: Channel, player: Channel | None, time_s: float) -> None:
        """`player` is whose sustain pedal goes down. For a lift it is None: that may have changed since."""
        state = self._inputs[master]
        if player and state.pedalling is None:
            state.pedalling = self.parts.get(player) or self._new_part(player)
        if part := state.pedalling:
            part.pedal.move(time_s, master, player is not None, idle=not part.waiting)
        if player is None:
            state.pedalling = None

    def _switch_place(self, channel: Channel, time_s: float) -> float:
        """Just ahead of the chord that it came with, even if the sender put it among those notes."""
        chords = self._chords
        ahead_s = (min(chords.onset_s, time_s) if time_s < chords.closes_s else time_s) - _INSTANT_S
        state = self._inputs[channel]
        state.barrier_s = state.controlled_s = max(ahead_s, state.controlled_s, self._system_s)
        return state.controlled_s

    def _announce_steady(self, note: InputNote) -> None:
        placer, time_s = self._placer, note.on.time_s
        if note.plain and (not placer.plain_chords or placer.plain_chords[-1][0] != note.chord_s):
            placer.plain_chords.append((note.chord_s, time_s))
        if time_s > self._steady_s + _STEADY_WARNING_S:
            self._steady_s = time_s
            place_s = time_s - min(_STEADY_WARNING_S, placer.budget.look_ahead_s)
            self._timeline.add(place_s, note.on.id, BEFORE_INPUT, placer.hold_steady, time_s)

    def _new_part(self, player: Channel) -> Part:
        foresight = self._router.foresight
        self.parts[player] = part = Part(player, foresight, self._notice)
        if (player.port, player.number) in foresight.pedalled:
            part.pedal.trust_throughout()
        return part
