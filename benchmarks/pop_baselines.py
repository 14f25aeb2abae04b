"""`pop` beside `piano` and velocity = pitch: python benchmarks/pop_baselines.py pop909/validation"""

import sys
from pathlib import Path
from statistics import mean

from agogic.predictive.catalog import load_model
from agogic.settings.declarations import Settings
from agogic.training.corpora.reading import read_corpora
from agogic.training.dataset.curves import correlation
from agogic.training.evaluate.playback import Conditions
from agogic.training.evaluate.scoring import score_model
from figures import Figure, print_figures

_LEAST_LEAD = 0.05


def measure(corpus: Path) -> list[Figure]:
    pieces = read_corpora([corpus]).pieces

    def velocity_r(name: str) -> float:
        return score_model(load_model(name), pieces, Conditions(Settings(temperature=0))).curves["velocity"].r

    ours = velocity_r("pop")
    baselines = {
        "`piano`": velocity_r("piano"),
        "velocity = pitch": mean(correlation(each.pitch, each.performances[0].velocity) for each in pieces),
    }
    return [
        Figure(
            "`pop`, velocity r", f"{ours:.3f}", f"{name}: {r:.3f}", f"+{_LEAST_LEAD}", ours - r >= _LEAST_LEAD
        )
        for name, r in baselines.items()
    ]


if __name__ == "__main__":
    print_figures(measure(Path(sys.argv[1])))
