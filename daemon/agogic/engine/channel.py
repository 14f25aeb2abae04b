"""One MIDI channel, and what the stream has said about its instrument."""

from dataclasses import dataclass

from agogic.midi import messages as midi
from agogic.midi.general_midi import GM2_KITS, GM2_VOICES, XG_KITS

_PARAMETER_HIGH, _PARAMETER_LOW, _UNREGISTERED = 101, 100, (98, 99)
_NO_PARAMETER = (127, 127)
_CENTRE = 64


@dataclass(slots=True, eq=False)
class Channel:
    port: int
    number: int  # 0-15
    standard: str = "GM"  # that of the last reset
    program: int | None = None
    bank: int = 0  # that of the program
    selected_bank: int | None = None  # it waits for the next program change
    kit: bool | None = None  # as a bank or SysEx has said
    mono: bool = False
    pan: int = _CENTRE
    parameter: tuple[int, int] = _NO_PARAMETER  # the selected registered parameter
    mpe_members: int | None = None  # as the stream has configured it
    # The first channel of its player, which may be itself. None until it has played.
    player: "Channel | None" = None

    def observe(self, data: bytes) -> bool:
        """Takes a message for this channel. True if it may have changed the instrument."""
        if midi.KIND_OF[data[0]] == midi.PROGRAM_CHANGE:
            self.program, bank_was_kit = data[1], self._is_kit_bank()
            self.bank = self.selected_bank or 0
            if self._is_kit_bank():
                self.kit = True
            elif self.bank == GM2_VOICES or (self.standard == "XG" and self.selected_bank is not None):
                self.kit = False
            elif bank_was_kit:
                self.kit = None
            return True
        controller = midi.controller_of(data)
        if controller == midi.BANK_SELECT:
            self.selected_bank = data[2]
        elif controller == midi.PAN:
            self.pan = data[2]
        elif controller == _PARAMETER_HIGH:
            self.parameter = (data[2], self.parameter[1])
        elif controller == _PARAMETER_LOW:
            self.parameter = (self.parameter[0], data[2])
        elif controller in (*_UNREGISTERED, midi.RESET_CONTROLLERS):
            self.parameter = _NO_PARAMETER
        elif controller in (midi.MONO_MODE, midi.POLY_MODE):
            self.mono = controller == midi.MONO_MODE
            return True
        return False

    def reset(self, standard: str) -> None:
        self.standard, self.program, self.kit, self.mono = standard, None, None, False
        self.bank, self.selected_bank, self.pan, self.parameter = 0, None, _CENTRE, _NO_PARAMETER

    def _is_kit_bank(self) -> bool:
        return self.standard != "GS" and self.bank in (GM2_KITS, *XG_KITS)
