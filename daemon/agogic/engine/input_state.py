"""What the input has done so far, up to the last event fed."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from agogic.basis.chords import ChordGrouper
from agogic.engine.channel import Channel
from agogic.engine.note import InputNote
from agogic.engine.part import Part
from agogic.midi.events import Event

_INSTANT_S = 1e-7


@dataclass(slots=True)
class ChannelInput:
    held: dict[int, list[InputNote]] = field(default_factory=dict)  # by pitch, oldest first
    pedals: dict[int, Event] = field(default_factory=dict)  # by controller, those that are down
    controlled_s: float = -math.inf  # the last controller's place in the timeline
    barrier_s: float = -math.inf  # that of the last one that a note-off may not pass
    pedalling: Part | None = None  # whose sustain pedal it holds down
    pedal_master: Channel | None = None  # that of its MPE zone, or itself, when its sustain pedal went down
    prefix: Event | None = None  # a velocity prefix, if that was the last message


class InputState:
    def __init__(self) -> None:
        self.channels: defaultdict[Channel, ChannelInput] = defaultdict(ChannelInput)
        self.parts: dict[Channel, Part] = {}  # by player
        self.chords = ChordGrouper()
        self.system_s = -math.inf  # the last system message's time

    @property
    def last_held_onset_s(self) -> float:
        held = (voices for state in self.channels.values() for voices in state.held.values())
        return max((note.on.time_s for voices in held for note in voices), default=-math.inf)

    def switch_place(self, channel: Channel, time_s: float) -> float:
        """A key switch's: just ahead of its chord, even if the sender put it among those notes."""
        chords = self.chords
        ahead_s = (min(chords.onset_s, time_s) if time_s < chords.closes_s else time_s) - _INSTANT_S
        state = self.channels[channel]
        state.barrier_s = state.controlled_s = max(ahead_s, state.controlled_s, self.system_s)
        return state.controlled_s
