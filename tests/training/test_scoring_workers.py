import multiprocessing

import pytest

from agogic.predictive.catalog import load_model
from agogic.settings.declarations import Settings
from agogic.system import workers
from agogic.training.corpora.reading import read_corpora
from agogic.training.evaluate import scoring
from agogic.training.evaluate.playback import Conditions
from support.corpora import write_aligned


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
@pytest.mark.parametrize("name", ["piano", "piano-linear"])
def test_workers_give_the_scores_that_one_core_gives(tmp_path, monkeypatch, method, name):
    monkeypatch.setattr(workers, "START_METHOD", method)
    write_aligned(tmp_path, range(3))
    pieces, scores, children = read_corpora([tmp_path]).pieces, [], []

    def progress(items, description):
        children.append(len(multiprocessing.active_children()))
        return items

    for count in (1, 2):
        monkeypatch.setattr(scoring, "worthwhile_workers", lambda _, count=count: count)
        scores.append(scoring.score_model(load_model(name), pieces, Conditions(Settings(seed=0)), progress))
    assert scores[0] == scores[1]
    assert (children, multiprocessing.active_children()) == ([0, 2], [])
