"""Finds DPF, the toolkit that presents the shim in each format, and amends a copy of it.

As it comes, DPF hides whether the host renders offline, takes 512 events a block, puts VST3 events out of
order, drops SysEx and program changes, and miscounts bars in 7/8. So each format's file in the shim reads the
host's block itself, and these amendments hand it over.
"""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

from agogic.errors import AgogicError

SOURCE_URL = "https://github.com/DISTRHO/DPF"
_PACKAGED = Path("/usr/share/dpf")


class _Amendment(NamedTuple):
    file: str
    pattern: str
    replacement: str
    needed: bool = True  # False: later versions have no such fault


_VST3, _CLAP, _LV2 = (f"DistrhoPlugin{format}.cpp" for format in ("VST3", "CLAP", "LV2"))
_RUN, _EFFECT = r"fPlugin\.run\(", "fPlugin.getInstancePointer()"
_READS_A_NUMBER = r"fvalue = std::atof\(value\.buffer\(\)\);"
_IN_ANY_LOCALE = r"fvalue = (ScopedSafeLocale(), std::atof(value.buffer()));"
_AMENDMENTS = (
    _Amendment(_VST3, _RUN, rf"agogic::process({_EFFECT}, *data); \g<0>"),
    _Amendment(_VST3, r"canAppendMoreEvents = true", "canAppendMoreEvents = false"),
    _Amendment(_VST3, r"channel_count = 1;", "channel_count = 16;", needed=False),
    # One more hidden parameter on each channel, for the program.
    _Amendment(_VST3, r"\b130\b", "131"),
    _Amendment("DistrhoPluginVST.hpp", r"\b130\b", "131"),
    # Ardour saves a parameter that can be automated, and would set each volume to 0 as a session opens.
    _Amendment(_VST3, r"V3_PARAM_CAN_AUTOMATE \| V3_PARAM_IS_HIDDEN;", "V3_PARAM_IS_HIDDEN;", needed=False),
    # As in later versions: parameters keep their numbers, and the first is not taken for a controller.
    _Amendment("DistrhoPluginVST.hpp", r" = kVst3InternalParameterMidiCC_end\b", "", needed=False),
    _Amendment(
        _VST3,
        r"\| V3_PROCESS_CTX_NEED_TEMPO",
        r"| V3_PROCESS_CTX_NEED_BAR_POSITION | V3_PROCESS_CTX_NEED_CYCLE \g<0>",
    ),
    # The host's window reads a value from the shim, not from a copy that the audio thread is writing.
    _Amendment(
        _VST3,
        r"(?<=return _getNormalizedParameterValue\(index, )fCached.*?\]",
        "fPlugin.getParameterValue(index)",
        needed=False,
    ),
    _Amendment(_CLAP, _RUN, rf"agogic::process({_EFFECT}, *process); \g<0>"),
    _Amendment(
        _CLAP, r"bool process\(const clap_process_t", rf"void* effect() {{ return {_EFFECT}; }} \g<0>"
    ),
    _Amendment(_CLAP, r"return pluginptr;", r"agogic::extend(*pluginptr); \g<0>"),
    _Amendment(
        _CLAP, r"(case CLAP_EVENT_TRANSPORT:)(\s+case CLAP_EVENT_MIDI:)", r"\1 break; \2", needed=False
    ),
    _Amendment(_LV2, _RUN, rf"fReader.process({_EFFECT}, fPortEventsIn, sampleCount); \g<0>"),
    _Amendment(_LV2, r"LV2_URID_Map\* const fUridMap;", r"\g<0> const agogic::Lv2Reader fReader{fUridMap};"),
    # A host that writes 0,35 would read a saved 0.35 as 0.
    _Amendment(_VST3, _READS_A_NUMBER, _IN_ANY_LOCALE, needed=False),
    _Amendment(_CLAP, _READS_A_NUMBER, _IN_ANY_LOCALE, needed=False),
)


def find_toolkit(folder: Path | None) -> Path | None:
    folder = folder or _PACKAGED
    return folder if (folder / "distrho" / "src" / _CLAP).is_file() else None


def amend_toolkit(toolkit: Path, to: Path) -> None:
    """Copies its sources to that new folder."""
    shutil.copytree(toolkit / "distrho", to, copy_function=shutil.copyfile)
    for amendment in _AMENDMENTS:
        path = to / "src" / amendment.file
        text, count = re.subn(amendment.pattern, amendment.replacement, path.read_text(encoding="utf-8"))
        if amendment.needed and not count:
            raise AgogicError(
                f"the DPF in {toolkit} is not one that agogic knows ({amendment.file} lacks "
                f"{amendment.pattern!r}); use a version that docs/plugin.md names"
            )
        path.write_text(text, encoding="utf-8")
