"""`agogic demo`: the main job, with nothing to set up."""

import logging
from dataclasses import replace
from pathlib import Path

import click

from agogic.cli.options import settings_options
from agogic.errors import AgogicError
from agogic.settings.profiles import resolve_settings
from agogic.system.logs import printable, start_logging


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
@settings_options
def command(folder: Path, flags: dict[str, object]) -> None:
    """Play some Mozart through the daemon; needs no MIDI system."""
    from agogic.cli import demo_score, demo_stream
    from agogic.cli.steered import run
    from agogic.midi.song import note_messages, read_song, write_song

    settings = resolve_settings(flags)
    settings = replace(settings, meter=settings.meter or demo_score.METER)
    start_logging(logging.WARNING)
    folder.mkdir(parents=True, exist_ok=True)
    music = note_messages(demo_score.notes())
    _say(
        f"Streaming {demo_score.TITLE} through the daemon, model {settings.model}: "
        f"{music[-1][0]:.0f} s of music."
    )
    _say("(A first run also compiles the engine, which takes a little longer.)")
    heard, metrics = run(demo_stream.stream(music, settings))

    flat, performed = folder / "flat.mid", folder / "performed.mid"
    for path, messages in ((flat, music), (performed, heard)):
        write_song(
            path,
            messages,
            quarter_s=demo_score.QUARTER_S,
            meter=demo_score.METER,
            key=demo_score.KEY,
            name=demo_score.TITLE,
        )
    _say("", *demo_stream.describe(read_song(flat), read_song(performed)), "")
    if metrics.fallbacks:
        _say(f"The machine was busy, so {metrics.fallbacks} messages went out plain rather than late.")
    _say(f"Wrote {flat} and {performed}")
    _draw_and_record(flat, performed)


def _draw_and_record(flat: Path, performed: Path) -> None:
    from agogic.files.audio import write_audio
    from agogic.files.plot import plot_comparison

    picture = flat.with_name("comparison.png")
    plot_comparison(flat, performed, picture)
    _say(f"Wrote {picture}")
    sounds = [path.with_suffix(".wav") for path in (flat, performed)]
    try:
        for path, sound in zip((flat, performed), sounds, strict=True):
            write_audio(path, sound)
    except AgogicError as error:
        for sound in sounds:  # those of an earlier run would pass for this one's
            sound.unlink(missing_ok=True)
        _say(f"Open the MIDI files in any player; {error}")
    else:
        _say(f"Wrote {sounds[0]} and {sounds[1]}: listen to both")


def _say(*lines: str) -> None:
    for line in lines:
        click.echo(printable(line))
