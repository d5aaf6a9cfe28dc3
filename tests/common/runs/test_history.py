from pathlib import Path

from common.runs.history import History


def test_a_history_draws_its_loss_and_its_scores():
    history = History(losses=[3.0, 2.0], loss_steps=[1, 21], scores=[0.5], metric="accuracy")
    loss, validation = history.figure().axes
    assert loss.lines[0].get_xydata().tolist() == [[1, 3], [21, 2]]
    assert validation.lines[0].get_xydata().tolist() == [[1, 0.5]]
    assert validation.get_ylabel() == "accuracy" and len(History().figure().axes) == 1


def test_without_a_display_each_plot_gets_a_new_file(monkeypatch):
    monkeypatch.setattr("common.output.plotting.has_display", lambda: False)
    for _ in range(2):
        History(losses=[3.0], loss_steps=[1]).plot()
    assert sorted(path.name for path in Path().iterdir()) == ["history-2.png", "history.png"]
