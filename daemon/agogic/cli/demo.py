"""`agogic demo`: the main job, with nothing to set up."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agogic.cli.options import settings_options
from agogic.errors import AgogicError
from agogic.settings.profiles import resolve_settings
from agogic.system.logs import printable, start_logging
from agogic.system.outputs import Writer

if TYPE_CHECKING:
    from agogic.midi.song import Song

_NAMES = ("flat.mid", "performed.mid", "comparison.png", "flat.wav", "performed.wav")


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
    """Play some Mozart through the daemon; needs no MIDI system."""
    from agogic.cli import demo_score, demo_stream
    from agogic.cli.steered import run
    from agogic.midi.song import note_messages, read_song, write_song

    settings = resolve_settings(flags)
    settings = replace(settings, meter=settings.meter or demo_score.METER)
    writer, paths = Writer("demo", overwrite), [folder / name for name in _NAMES]
    flat, performed, picture, *sounds = paths
    writer.check(paths)
    start_logging(logging.WARNING)
    folder.mkdir(parents=True, exist_ok=True)
    music = note_messages(demo_score.notes())
    _say(
        f"Streaming {demo_score.TITLE} through the daemon, model {settings.model}: "
        f"{music[-1][0]:.0f} s of music."
    )
    _say("(A first run also compiles the engine, which takes a little longer.)")
    heard, metrics = run(demo_stream.stream(music, settings))

    for path, messages in ((flat, music), (performed, heard)):
        with writer.writing(path) as scratch:
            write_song(
                scratch,
                messages,
                quarter_s=demo_score.QUARTER_S,
                meter=demo_score.METER,
                key=demo_score.KEY,
                name=demo_score.TITLE,
            )
    before, after = read_song(flat), read_song(performed)
    _say("", *demo_stream.describe(before, after), "")
    if metrics.fallbacks:
        _say(f"The machine was busy, so {metrics.fallbacks} messages went out plain rather than late.")
    _say(f"Wrote {flat} and {performed}")
    _draw_and_record(writer, before, after, picture, sounds)


def _draw_and_record(
    writer: Writer, before: "Song", after: "Song", picture: Path, sounds: list[Path]
) -> None:
    from agogic.files.audio import write_audio
    from agogic.files.plot import write_plot

    write_plot(writer, before, after, picture)
    _say(f"Wrote {picture}")
    try:
        write_audio(writer, dict(zip(sounds, (before, after), strict=True)))
    except AgogicError as error:
        for sound in filter(writer.may_replace, sounds):  # those of an earlier run would pass for this one's
            sound.unlink(missing_ok=True)
        _say(f"Open the MIDI files in any player; {error}")
    else:
        _say(f"Wrote {sounds[0]} and {sounds[1]}: listen to both")


def _say(*lines: str) -> None:
    for line in lines:
        click.echo(printable(line))
