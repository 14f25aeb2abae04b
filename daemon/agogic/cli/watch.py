"""The live terminal view of `agogic ctl watch`."""

from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.layout import Layout
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from agogic.cli.channel_values import channel_groups
from agogic.live.reports import PlayedNote
from agogic.mqtt.client import Daemon
from agogic.settings.values import declared, spell

_NOTE_NAMES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")
_SETTINGS_WIDTH = 37
_LINES_AROUND_SETTINGS = 5  # two of heading, one of footer and the panel's borders
_LINES_AROUND_NOTES = _LINES_AROUND_SETTINGS + 1  # and the table's heading
_FIGURES_WIDTH = 31  # the columns and borders beside the velocity bars


class View:
    """Draws a daemon as it stands. Whatever came over MQTT is shown as text, never as markup."""

    def __init__(self, name: str, daemon: Daemon) -> None:
        self._name = name
        self._daemon = daemon

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width, height = options.size
        body = Layout()
        body.split_row(
            Layout(
                Panel(self._settings(height - _LINES_AROUND_SETTINGS), title="Settings"), size=_SETTINGS_WIDTH
            ),
            Layout(Panel(self._notes(width - _SETTINGS_WIDTH, height - _LINES_AROUND_NOTES), title="Notes")),
        )
        screen = Layout()
        screen.split_column(Layout(self._heading(), size=2), body, Layout(self._footer(), size=1))
        yield screen

    def _heading(self) -> Group:
        state, metrics = self._daemon.state, self._daemon.metrics
        status = ("online", "green") if self._daemon.online else ("offline", "bold red")
        title = Text.assemble(
            (self._name, "bold"), "  ", status, f"  delay {spell(state.get('latency_ms'))} ms"
        )
        if state.get("bypass"):
            title.append("  bypassed", "bold yellow")
        if not metrics:
            return Group(title)
        title.append(f"  notes {metrics['notes']} ({metrics['shaped_notes']} shaped)")
        health = (
            f"late {metrics['late_events']} (worst {metrics['worst_lateness_ms']:.1f} ms)  "
            f"fallbacks {metrics['fallbacks']}  compute p99 {metrics['compute_p99_ms']:.2f} ms"
        )
        return Group(
            title, Text(health, "yellow" if metrics["late_events"] or metrics["fallbacks"] else "dim")
        )

    def _footer(self) -> Text:
        refusal = self._daemon.refusal.get("error")
        footer = Text("Ctrl-C leaves", "dim", no_wrap=True, overflow="ellipsis")
        return footer.append(f"  last refused: {refusal}", "not dim red") if refusal else footer

    def _settings(self, room: int) -> Table:
        """Where the terminal is short, settings that have their defaults give way, from the last."""
        state = self._daemon.state
        rows = {
            name: spell(state[name]) for name, it in declared().items() if it.about.live and name in state
        }
        channel_rows = [
            row
            for heading, values in channel_groups(state).items()
            for row in [(heading, ""), *((f"  {name}", text) for name, text in values.items())]
        ]
        usual = [name for name, text in rows.items() if text == spell(declared()[name].default)]
        while usual and len(rows) + len(channel_rows) > room:
            del rows[usual.pop()]
        table = Table.grid(padding=(0, 1))
        table.add_column(style="dim", no_wrap=True, width=19)
        table.add_column(no_wrap=True, max_width=13)
        for name, text in (*rows.items(), *channel_rows):
            table.add_row(Text(name), Text(text))
        return table

    def _notes(self, width: int, rows: int) -> Table | Text:
        if not self._daemon.notes:
            return Text("Nothing has played yet.", "dim")
        table = Table(box=None, padding=(0, 1, 0, 0), header_style="dim")
        for heading in ("ch", "note", "shift ms", "velocity", ""):
            table.add_column(heading, justify="left" if heading in ("note", "") else "right", no_wrap=True)
        for note in list(self._daemon.notes)[-max(rows, 1) :]:
            table.add_row(
                str(note.channel),
                f"{_NOTE_NAMES[note.pitch % 12]}{note.pitch // 12 - 1}",
                f"{note.shift_ms:+.1f}",
                f"{note.velocity_in} → {note.velocity_out:>3}",
                _velocity_bar(note, max(width - _FIGURES_WIDTH, 0)),
            )
        return table


def _velocity_bar(note: PlayedNote, width: int) -> Text:
    """As long as the velocity played, with what was added or taken away marked."""
    written, played = (round(width * velocity / 127) for velocity in (note.velocity_in, note.velocity_out))
    return Text.assemble(
        ("━" * min(written, played), "cyan"),
        ("━" * (played - written), "magenta"),
        ("·" * (written - played), "dim"),
    )
