"""Plays a built CLAP on this system, and fails unless it performs: python round_trip.py FOLDER

It needs only agogic, so it runs wherever the plug-in is built. The plug-in starts its daemon, and at the end
a second instance must find that daemon.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2]))
from agogic.ports.plugin.census import take_census
from agogic.ports.plugin.parameters import ShimStatus
from support.clap_host import ClapPlugin

RATE, BLOCK = 48_000, 480
PITCHES = [60, 64, 67, 72, 71, 67, 65, 62] * 3


def export(plugin):
    plugin.set_offline(True)
    for block in range(25 * len(PITCHES) + 150):
        step, within = divmod(block, 25)
        sent = {0: [0x90], 24: [0x80]}.get(within, []) * (step < len(PITCHES))
        messages = [(0, bytes((status, PITCHES[step], 64))) for status in sent]
        plugin.process(BLOCK, messages, (2 * block * BLOCK / RATE, 120, 0, 4, 4))
    return [(sample, *data[1:]) for sample, data in plugin.heard if data[0] == 0x90]


def main():
    bundle = Path(sys.argv[1], "agogic.clap")
    binary = bundle / "Contents/MacOS/agogic" if bundle.is_dir() else bundle
    with ClapPlugin(binary, RATE) as plugin, ClapPlugin(binary, RATE) as other:
        heard = export(plugin)
        assert plugin.status == ShimStatus.PERFORMING, ShimStatus(plugin.status)
        assert [pitch for _, pitch, _ in heard] == PITCHES
        assert len({velocity for *_, velocity in heard}) > 5
        assert export(other) == heard
        census = take_census()
        assert [each.shaped_notes for each in census.instances] == [len(PITCHES)] * 2
    print(f"performed on {sys.platform}: {census}")


if __name__ == "__main__":
    main()
