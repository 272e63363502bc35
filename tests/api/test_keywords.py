import inspect

import pytest

import thetahat as th
from thetahat.data.keywords import COLUMNS


@pytest.mark.parametrize("function", [th.fit, th.fit_groups, th.regress, th.compare, th.Derivation.estimate])
def test_each_entry_point_names_every_keyword(function):
    assert COLUMNS.keys() <= inspect.signature(function).parameters.keys()


@pytest.mark.parametrize("keyword", COLUMNS)
def test_no_keyword_is_ignored_by_the_quick_path(keyword):
    with pytest.raises(th.InputError, match=keyword):
        th.fit("normal", [1.0, 2.0, 4.0], **{keyword: [1, 1]})
