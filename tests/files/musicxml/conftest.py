import pytest

from agogic.files.sources import read_source
from agogic.midi.song import Song
from support.scores import score


@pytest.fixture
def play(tmp_path):
    """Takes what `score` takes, and returns the song. Unless it says otherwise, a quarter lasts 0.5 s."""

    def read(*parts, **options):
        (tmp_path / "score.musicxml").write_text(score(*parts, **options), encoding="utf-8")
        return Song.of(read_source(tmp_path / "score.musicxml"))

    return read
