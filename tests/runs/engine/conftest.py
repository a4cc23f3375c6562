import pytest

from runs.engine.steps.calls import execute_job


@pytest.fixture
def meanwhile(monkeypatch):
    """meanwhile(action) does something after a run has read its values, and before its first step."""

    def arrange(action):
        def play(*arguments):
            action()
            execute_job(*arguments)

        monkeypatch.setattr("runs.engine.execution.execute_job", play)

    return arrange
