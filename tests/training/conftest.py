import pytest


@pytest.fixture(autouse=True, scope="module")
def _own_cache(tmp_path_factory):
    """Keeps synthetic corpora out of the user's cache."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("agogic.training.corpora.reading.user_cache_folder", lambda: folder)
        yield
