"""Draws a piece before and after: two piano rolls, then velocity, tempo and pedal."""

from collections import defaultdict, deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from agogic.errors import InputError
from agogic.midi.messages import SUSTAIN, controller_of
from agogic.midi.song import Note, Song
from agogic.midi.tempo_map import Seconds
from agogic.predictive.targets import TEMPO_STEP_S, tempo_steps
from agogic.system.outputs import Writer

DEFAULT_SPAN_S = 30.0  # beyond this, single notes get too small to see

_BEFORE, _AFTER, _INK, _RULE = "#9aa3ad", "#c8431f", "#30363d", "#e3e6ea"
_LOUDNESS = LinearSegmentedColormap.from_list(
    "loudness", ["#9cc9e8", "#3f7fc1", "#6a3d9a", "#c8302f", "#f59a23"]
)
_TICK_SLACK_S = 0.01  # so that notes exactly one step apart count, however their ticks round
_MOST_BAR_LINES = 80


@dataclass(frozen=True)
class _View:
    start_s: float
    end_s: float

    def of(self, notes: list[Note]) -> list[Note]:
        return [note for note in notes if note.end_s >= self.start_s and note.onset_s <= self.end_s]


def write_plot(
    writer: Writer, before: Song, after: Song, picture: Path, span_s: tuple[float, float] | None = None
) -> None:
    """The suffix of `picture` chooses PNG, SVG or PDF."""
    figure = draw_comparison(before, after, span_s)
    with writer.writing(picture) as scratch:
        figure.savefig(scratch, format=picture.suffix[1:].lower() or "png", dpi=130)


def draw_comparison(before: Song, after: Song, span_s: tuple[float, float] | None = None) -> Figure:
    written, played = before.notes(), after.notes()
    last_s = max((note.end_s for note in written + played), default=1.0)
    first_s = written[0].onset_s if written else 0.0
    start_s, end_s = span_s or (first_s, first_s + DEFAULT_SPAN_S)
    if span_s and start_s >= last_s:
        raise InputError(f"the music ends at {last_s:.1f} s; start --plot-span before that")
    end_s = max(min(end_s, last_s), start_s + 1)
    margin_s = (end_s - start_s) / 100
    view = _View(start_s - margin_s, end_s + margin_s)

    figure = Figure(figsize=(12, 7.6), layout="constrained")
    panels = figure.subplots(5, sharex=True, height_ratios=(3, 3, 1.7, 1.5, 0.8))
    flat_roll, played_roll, velocity, tempo, pedal = panels
    shown_written, shown_played = view.of(written), view.of(played)
    colours = _draw_rolls(flat_roll, played_roll, shown_written, shown_played)
    bar = figure.colorbar(
        colours, ax=[flat_roll, played_roll], aspect=35, pad=0.01, ticks=MaxNLocator(6, integer=True)
    )
    bar.set_label("Velocity", color=_INK)
    bar.ax.tick_params(color=_BEFORE, labelcolor=_INK, labelsize=9)
    bar.ax.spines[:].set_visible(False)
    _draw_velocity(velocity, shown_written, shown_played)
    _draw_tempo(tempo, before, written, played, view)
    _draw_pedal(pedal, before, after, view)

    bar_lines_s = _bar_lines_s(before, view)
    for panel in panels:
        for time_s in bar_lines_s:
            panel.axvline(time_s, color=_RULE, linewidth=0.8, zorder=0)
        panel.spines[["top", "right"]].set_visible(False)
        panel.spines[["left", "bottom"]].set_color(_BEFORE)
        panel.tick_params(color=_BEFORE, labelcolor=_INK, labelsize=9)
    pedal.set_xlim(view.start_s, view.end_s)
    pedal.set_xlabel("Seconds" if end_s >= last_s else f"Seconds, of {last_s:.0f} in all", color=_INK)
    figure.align_ylabels()
    return figure


def tempo_curve(song: Song, written: list[Note], played: list[Note]) -> tuple[Seconds, Seconds, Seconds]:
    """Moments of the input, and the written and the played tempo around each: in quarters a minute, or in
    percent where the file has no beats. The n-th note of a key is taken to be the same note in both."""
    onsets_s: dict[tuple[int, int, int], deque[float]] = defaultdict(deque)
    for note in played:
        onsets_s[note.track, note.channel, note.pitch].append(note.onset_s)
    chords: dict[float, list[float]] = defaultdict(list)
    for note in written:
        if waiting := onsets_s[note.track, note.channel, note.pitch]:
            chords[note.onset_s].append(waiting.popleft())
    steps_s = tempo_steps(chords, _TICK_SLACK_S)
    written_s = np.array(steps_s)
    played_s = np.array([sum(chords[step]) / len(chords[step]) for step in steps_s])
    grid = song.grid
    progress = [60 * grid.place(step, step).quarters if grid else 100 * step for step in steps_s]
    return (
        (written_s[:-1] + written_s[1:]) / 2,
        np.diff(progress) / np.diff(written_s),
        np.diff(progress) / np.maximum(np.diff(played_s), TEMPO_STEP_S / 10),
    )


def _columns(notes: list[Note]) -> NDArray[np.float64]:
    """Onsets, ends, pitches and velocities. matplotlib checks a list value by value, and an array at once."""
    return np.array([note[:4] for note in notes], float).reshape(-1, 4).T


def _draw_rolls(
    flat_roll: Axes, played_roll: Axes, written: list[Note], played: list[Note]
) -> ScalarMappable:
    pitches = [note.pitch for note in written + played] or [60]
    softest, loudest = np.percentile([note.velocity for note in written + played] or [64], (1, 99))
    middle, reach = (softest + loudest) / 2, max((loudest - softest) / 2, 8)
    colours = ScalarMappable(Normalize(middle - reach, middle + reach), _LOUDNESS)
    low, high = min(pitches) - 2, max(pitches) + 2
    octaves = range(low + -low % 12, high + 1, 12)
    for roll, notes, title in ((flat_roll, written, "Before"), (played_roll, played, "After")):
        onsets_s, ends_s, keys, velocities = _columns(notes)
        corners = [(onsets_s, keys - 0.5), (onsets_s, keys + 0.5), (ends_s, keys + 0.5), (ends_s, keys - 0.5)]
        boxes: Any = np.array(corners).transpose(2, 0, 1)  # matplotlib's annotation leaves out arrays
        fills = colours.to_rgba(velocities)
        # The outline keeps the shortest notes, such as drum hits, visible.
        drawn = PolyCollection(boxes, facecolors=fills, edgecolors=fills, linewidths=0.3)
        roll.add_collection(drawn, autolim=False)
        roll.set_ylim(low, high)
        roll.set_yticks(list(octaves), [f"C{pitch // 12 - 1}" for pitch in octaves])
        roll.grid(axis="y", color=_RULE, linewidth=0.6)
        roll.set_axisbelow(True)
        roll.set_ylabel(title, color=_INK, fontsize=13, fontweight="bold")
    return colours


def _draw_velocity(panel: Axes, written: list[Note], played: list[Note]) -> None:
    for notes, colour, label in ((written, _BEFORE, "before"), (played, _AFTER, "after")):
        onsets_s, _, _, velocities = _columns(notes)
        panel.scatter(onsets_s, velocities, s=9, color=colour, linewidths=0, alpha=0.85, label=label)
    panel.set_ylabel("Velocity", color=_INK)
    panel.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    panel.margins(y=0.1)
    spacing = {"handlelength": 1, "handletextpad": 0.3, "borderpad": 0, "fontsize": 9, "markerscale": 2}
    legend = panel.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, **spacing)
    legend.set_in_layout(False)  # it stands in the column that the colour bar has already claimed


def _draw_tempo(panel: Axes, song: Song, written: list[Note], played: list[Note], view: _View) -> None:
    times_s, written_tempo, played_tempo = tempo_curve(song, written, played)
    shown = (times_s >= view.start_s) & (times_s <= view.end_s)
    times_s, written_tempo, played_tempo = times_s[shown], written_tempo[shown], played_tempo[shown]
    panel.fill_between(times_s, written_tempo, played_tempo, color=_AFTER, alpha=0.12, linewidth=0)
    panel.plot(times_s, written_tempo, color=_BEFORE, linewidth=1.4)
    panel.plot(times_s, played_tempo, color=_AFTER, linewidth=1.4)
    if shown.any():  # without a least range, rounding errors in a steady tempo would fill the panel
        both = np.concatenate((written_tempo, played_tempo))
        panel.set_ylim(both.min() * 0.98, both.max() * 1.02)
    panel.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    panel.set_ylabel("Tempo (BPM)" if song.grid else "Tempo (%)", color=_INK)


def _draw_pedal(panel: Axes, before: Song, after: Song, view: _View) -> None:
    for song, colour in ((before, _BEFORE), (after, _AFTER)):
        # Of several channels, the one that is pressed deepest is shown.
        depths: dict[tuple[int, int], int] = {}
        moves = [(view.start_s, 0)]
        for event in song.events():
            if event.time_s > view.end_s:
                break
            if controller_of(event.data) == SUSTAIN:
                depths[event.port, event.data[0]] = event.data[2]
                moves.append((max(event.time_s, view.start_s), max(depths.values())))
        times_s, values = zip(*moves, (view.end_s, moves[-1][1]), strict=True)
        panel.fill_between(times_s, values, step="post", color=colour, alpha=0.25, linewidth=0)
        panel.step(times_s, values, where="post", color=colour, linewidth=1)
    panel.set_ylim(-6, 133)
    panel.set_yticks([0, 127], ["up", "down"])
    panel.set_ylabel("Pedal", color=_INK)


def _bar_lines_s(song: Song, view: _View) -> list[float]:
    grid = song.grid
    if grid is None:
        return []
    lines_s: list[float] = []
    first, last = (grid.place(time_s, time_s).quarters for time_s in (max(view.start_s, 0), view.end_s))
    for start, end, meter in zip(
        grid.meter_quarters, [*grid.meter_quarters[1:], last], grid.meters, strict=True
    ):
        bars = np.ceil((np.array([max(first, start), min(end, last)]) - start) / meter.bar_quarters)
        if len(lines_s) + bars[1] - bars[0] > _MOST_BAR_LINES:
            return []
        ticks = (start + np.arange(*bars) * meter.bar_quarters) * song.tempo_map.division
        lines_s += song.tempo_map.seconds(np.rint(ticks).astype(np.int64)).tolist()
    return lines_s
