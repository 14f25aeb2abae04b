from dataclasses import dataclass, field
from typing import Annotated

import pytest

from agogic.errors import InputError
from agogic.system.validation import between, check_document


@dataclass(frozen=True)
class Card:
    first: str = ""
    later: Annotated[float, between(0, 2)] = field(default=1.0, kw_only=True)


def test_only_a_keyword_only_field_may_be_left_out_and_it_is_checked_when_given():
    assert check_document({"first": "a"}, Card) == Card("a", later=1.0)
    with pytest.raises(InputError, match="the key 'first' is missing"):
        check_document({"later": 2}, Card)
    with pytest.raises(InputError, match="later: must be a number from 0 to 2, not 3"):
        check_document({"first": "a", "later": 3}, Card)
