import threading

from benchmarks import race


def test_a_call_that_stalls_is_named(monkeypatch, capsys):
    reported = threading.Event()
    monkeypatch.setattr(race, "STALL_SECONDS", 0)
    monkeypatch.setattr(race.faulthandler, "dump_traceback", lambda _: reported.set())
    with race.watched("Ward (covey)"):
        assert reported.wait(60)
    assert "Ward (covey)" in capsys.readouterr().err


def test_a_call_that_ends_in_time_is_not(capsys):
    with race.watched("Ward (covey)"):
        pass
    assert not capsys.readouterr().err
