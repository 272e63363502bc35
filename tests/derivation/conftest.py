import pytest

from thetahat.derivation.steps import case, efficiency


@pytest.fixture
def estimates_only(monkeypatch):
    """Without the expected information and the bias, which take most of the time and have tests of their own."""
    monkeypatch.setattr(case.DerivationCase, "fisher", None)
    monkeypatch.setattr(efficiency, "moments", lambda *_: None)
