"""`agogic compose`."""

import os
from pathlib import Path
from secrets import randbelow

import click

from agogic.errors import InputError
from agogic.files.plan import check_midi_name
from agogic.midi.metre import Meter
from agogic.system.outputs import Writer
from agogic.tonality.spelling import Key

_METERS = {"3/4": Meter(3, 4), "4/4": Meter(4, 4)}


@click.command("compose", context_settings={"show_default": True})
@click.option("--key", "key_name", metavar="KEY", default="C major", help="Such as 'A minor', F#m or Bb.")
@click.option("--bars", type=click.IntRange(1, 10_000), metavar="N", default=16, help="The length.")
@click.option("--meter", type=click.Choice(list(_METERS)), default="4/4", help="The time signature.")
@click.option("--tempo", type=click.IntRange(20, 300), metavar="N", default=96, help="Quarters a minute.")
@click.option("--seed", type=click.IntRange(0), metavar="N", help="Makes the piece repeat. Unset: a new one.")
@click.option("-o", "--output", "name", type=click.Path(dir_okay=False), required=True, help="The MIDI file.")
@click.option("--overwrite", is_flag=True, help="Replace a file that is not this command's own output.")
def command(
    key_name: str, bars: int, meter: str, tempo: int, seed: int | None, name: str, overwrite: bool
) -> None:
    """Sample a quantized piano piece, ready for `render`."""
    key = Key.parse(key_name)
    if not os.path.basename(name):
        raise InputError(f"-o {name!r} names no file; give one such as {os.path.join(name, 'piece.mid')}")
    check_midi_name(output := Path(name))
    writer = Writer("compose", overwrite)
    writer.check([output])

    from numpy.random import default_rng

    from agogic.basis.key_chord_note import shipped_parameters
    from agogic.midi.song import note_messages, write_song
    from agogic.tonality.composition import compose

    seed = randbelow(1_000_000) if seed is None else seed
    quarter_s = 60 / tempo
    notes = compose(
        shipped_parameters(), key.state, bars, _METERS[meter].numerator, quarter_s, default_rng(seed)
    )
    signs, title = (key.sharps, key.minor), f"Piece in {key}"
    with writer.writing(output) as scratch:
        write_song(
            scratch, note_messages(notes), quarter_s=quarter_s, meter=_METERS[meter], key=signs, name=title
        )
    click.echo(f"{output}: {bars} bar{'s' * (bars > 1)} in {key}, from seed {seed}", err=True)
