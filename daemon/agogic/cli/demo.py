"""`agogic demo`: the main job, with nothing to set up."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agogic.cli.options import settings_options
from agogic.errors import AgogicError
from agogic.midi.metre import COMMON_TIME, Meter
from agogic.settings.profiles import resolve_settings
from agogic.system.logs import printable, start_logging
from agogic.system.outputs import Writer

if TYPE_CHECKING:
    from agogic.midi.song import Song

_PICTURE = "comparison.png"
_RONDO, _BAND = ("flat", "performed"), ("band-flat", "band-performed")


@click.command("demo")
@click.option(
    "-o",
    "--output",
    "folder",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    default="agogic-demo",
    show_default=True,
    help="The folder to write to.",
)
@click.option("--overwrite", is_flag=True, help="Replace files that are not this command's own output.")
@settings_options
def command(folder: Path, overwrite: bool, flags: dict[str, object]) -> None:
    """Play some Mozart, and a band, through the daemon; needs no MIDI system."""
    from agogic.cli import demo_score, demo_stream
    from agogic.cli.steered import run
    from agogic.files.licences import licence_notices
    from agogic.files.plot import write_plot
    from agogic.midi.song import note_messages
    from agogic.predictive.catalog import load_models

    settings, writer = resolve_settings(flags), Writer("demo", overwrite)
    rondo_meter = settings.meter or demo_score.METER
    stems = [folder / name for name in (*_RONDO, *_BAND)]
    midis, sounds = ([stem.with_suffix(suffix) for stem in stems] for suffix in (".mid", ".wav"))
    writer.check([*midis, *sounds, picture := folder / _PICTURE])
    start_logging(logging.WARNING)
    folder.mkdir(parents=True, exist_ok=True)
    rondo, band = note_messages(demo_score.notes()), demo_score.band_messages()
    _say(
        f"Streaming {demo_score.TITLE} through the daemon, model {settings.model}, and a band beside it: "
        f"{max(rondo[-1][0], band[-1][0]):.0f} s of music.",
        "(A first run also compiles the engine, which takes a little longer.)",
    )
    passages = [(rondo, replace(settings, meter=rondo_meter)), (band, replace(settings, meter=COMMON_TIME))]
    (rondo_heard, band_heard), fallbacks = run(demo_stream.stream_together(passages))

    pieces = [(demo_score.TITLE, demo_score.METER)] * 2 + [(demo_score.BAND_TITLE, COMMON_TIME)] * 2
    songs = [
        _write(writer, path, messages, *piece)
        for path, messages, piece in zip(midis, (rondo, rondo_heard, band, band_heard), pieces, strict=True)
    ]
    _say("", *demo_stream.describe(*songs[:2]), "")
    _say(f"{demo_score.BAND_TITLE}:", *demo_stream.describe_band(*songs[2:]), "")
    if fallbacks:
        _say(f"The machine was busy, so {fallbacks} messages went out plain rather than late.")
    _say(*licence_notices({name: model.manifest.about for name, model in load_models(settings).items()}))
    _say(f"Wrote {', '.join(map(str, midis))}")
    write_plot(writer, songs[0], songs[1], picture)
    _say(f"Wrote {picture}")
    _record(writer, sounds, songs)


def _write(
    writer: Writer, path: Path, messages: list[tuple[float, bytes]], title: str, meter: Meter
) -> "Song":
    from agogic.cli.demo_score import KEY, QUARTER_S
    from agogic.midi.song import read_song, write_song

    with writer.writing(path) as scratch:
        write_song(scratch, messages, quarter_s=QUARTER_S, meter=meter, key=KEY, name=title)
    return read_song(path)


def _record(writer: Writer, sounds: list[Path], songs: list["Song"]) -> None:
    """Each piece before and after, equally loud."""
    from agogic.files.audio import write_audio

    try:
        for pair in (slice(0, 2), slice(2, 4)):
            write_audio(writer, dict(zip(sounds[pair], songs[pair], strict=True)))
            _say(f"Wrote {' and '.join(map(str, sounds[pair]))}: listen to both")
    except AgogicError as error:
        for sound in filter(writer.may_replace, sounds):  # those of an earlier run would pass for this one's
            sound.unlink(missing_ok=True)
        _say(f"Open the MIDI files in any player; {error}")


def _say(*lines: str) -> None:
    for line in lines:
        click.echo(printable(line))
