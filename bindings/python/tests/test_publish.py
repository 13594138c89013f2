import csv
import itertools
import os
import signal
import sqlite3
import threading
from datetime import datetime, timedelta, timezone

import pytest
import tacita


def labels(service, directory, *items):
    results = service.client(directory, service.server).lookup(items)
    return [result.found and (result.label if result.label is not None else True) for result in results]


def test_any_iterable_is_published_as_the_command_line_would(service, tmp_path):
    service.run(
        "publish", "--key", "key", "--out", tmp_path / "cli", "--normalize=trim", "-", items=["a", "b"]
    )
    database = sqlite3.connect(":memory:")
    rows = [database.execute("SELECT 'a' UNION SELECT ' b'"), csv.reader(["b", "", "a"])]
    for number, items in enumerate([["a", b"b", ""], {"a", "b"}, (item for item in "aba"), *rows]):
        tacita.publish(service.key, tmp_path / str(number), items, normalize="trim")
        ours, theirs = (
            [path.name for path in (tmp_path / name).glob("*.data")] for name in [str(number), "cli"]
        )
        assert ours == theirs != []
    database.close()


def test_updates_add_remove_and_relabel(service, tmp_path):
    first = tacita.publish(
        service.key,
        tmp_path,
        {"Ash": "Fraxinus", "Elm": 7, "Oak": None},
        normalize=["trim", "lowercase"],
        capacity=100,
        expires=timedelta(days=2),
    )
    assert abs(first.expires - datetime.now(timezone.utc) - timedelta(days=2)) < timedelta(minutes=5)
    assert labels(service, tmp_path, "ash", "elm", "oak", "yew") == ["Fraxinus", "7", "", False]
    second = tacita.update(service.key, tmp_path, add=[("yew", b"\xff"), ("elm", 8)], remove=iter(["ASH"]))
    assert (second.epoch, second.added, second.removed, second.relabelled) == (2, 1, 1, 1)
    assert labels(service, tmp_path, "ash", "elm", "yew") == [False, "8", "\ufffd"]
    assert tacita.update(service.key, tmp_path, remove=["elm"], compact=True).removed == 1
    assert tacita.update(service.key, tmp_path).epoch == 4
    assert service.query(tmp_path, service.server, ["elm", "oak"])["matches"] == ["oak"]
    with pytest.warns(UserWarning, match="dropped 1 label"):
        tacita.update(service.key, tmp_path, add=[("fir", "a"), ("fir", "b")])


def test_phone_numbers_are_read_as_their_regions(service, tmp_path):
    tacita.publish(service.key, tmp_path, ["020 7946 0958"], normalize="phone", region="gb", name="phones")
    assert labels(service, tmp_path, "+442079460958") == [True]


def failing():
    yield from map(str, range(5000))
    raise ZeroDivisionError


@pytest.mark.parametrize(
    "items, settings, error, words",
    [
        ("ash", {}, TypeError, "not one by itself"),
        ([7], {}, TypeError, "not int"),
        ([], {}, tacita.BadInput, "no items"),
        (["ash", "elm\n"], {}, tacita.BadInput, "text 2: it has a line's end"),
        ([("ash", "a"), "elm"], {}, tacita.BadInput, "text 2: either every item"),
        ([("ash", "a", "b")], {}, tacita.BadInput, "this has more"),
        ([("ash", "abc")], {"label_length": 2}, tacita.BadInput, "label"),
        (["password"], {"normalize": "sha1"}, tacita.BadInput, "digest"),
        (["ash"], {"normalize": "upper"}, tacita.BadInput, "none of trim"),
        (["ash", "elm"], {"capacity": 1}, tacita.BadInput, "capacity"),
        (failing(), {}, ZeroDivisionError, None),
    ],
)
def test_a_failure_leaves_the_earlier_version(service, tmp_path, items, settings, error, words):
    tacita.publish(service.key, tmp_path, ["oak"])
    with pytest.raises(error, match=words):
        tacita.publish(service.key, tmp_path, items, **settings)
    assert tacita.update(service.key, tmp_path).epoch == 2
    assert labels(service, tmp_path, "oak", "ash") == [True, False]


def interrupt_once(ready):
    def watch():
        while not ready():
            threading.Event().wait(0.005)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=watch, daemon=True).start()


def test_an_interrupt_publishes_nothing(service, tmp_path):
    tacita.publish(service.key, tmp_path, [("oak", "a")], label_length=1024)
    numbers = itertools.count()
    with pytest.raises(KeyboardInterrupt):
        interrupt_once(lambda: next(numbers) > 5000)
        tacita.publish(service.key, tmp_path, zip(map(str, numbers), itertools.repeat("a")))
    # Now it comes when every item has been read, and the table is being prepared.
    with pytest.raises(KeyboardInterrupt):
        interrupt_once(lambda: len(list(tmp_path.glob("*.index"))) == 2)
        tacita.publish(service.key, tmp_path, dict.fromkeys(map(str, range(1000)), "a"))
    assert tacita.update(service.key, tmp_path).epoch == 2
    assert labels(service, tmp_path, "oak", "7") == ["a", False]


def test_keys_are_never_overwritten(service):
    before = service.key.read_bytes()
    with pytest.raises(tacita.TacitaError):
        tacita.keygen(service.key)
    assert service.key.read_bytes() == before
