import pytest

import thetahat as th


@pytest.mark.parametrize("keywords", [{}, {"weights": 2}], ids=["quick", "general"])
@pytest.mark.parametrize("name", ["status", "has_estimate", "reason", "params", "nobs"])
def test_a_fit_cannot_be_changed(name, keywords):
    with pytest.raises(AttributeError):
        setattr(th.fit("normal", [1.0, 2.0, 4.0], **keywords), name, None)
