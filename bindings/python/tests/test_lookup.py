import asyncio
import io
import json
import multiprocessing
import os
import pickle
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import tacita

CASES = json.loads((Path(__file__).parents[2] / "cases.json").read_bytes())
TOKEN = "0123456789abcdef"


def agrees(items, results, printed):
    found = {item: result.label for item, result in zip(items, results, strict=True) if result}
    labels = printed.get("labels") or [None] * len(printed["matches"])
    return list(found.items()) == list(zip(printed["matches"], labels, strict=True))


@pytest.mark.parametrize("fetch", ["download", "private"])
@pytest.mark.parametrize("function", ["ovuf", "voprf"])
def test_each_way_agrees_with_the_command_line(service, function, fetch):
    url, items = f"{service.server}/sets/{function}", ["7", "x", "2999", "7"]
    client = service.client(url, service.server, fetch=fetch)
    results, printed = client.lookup(iter(items)), service.query(url, service.server, items, "--fetch", fetch)
    assert [result.label for result in results] == ["14", None, "5998", "14"]
    assert agrees(items, results, printed)
    assert (results.fetch, results.traffic, results.downloaded) == (
        fetch,
        printed["bytes"],
        printed["downloaded"],
    )
    assert b"8" in client and "x" not in client and "14" not in repr(results)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["publish"][1])
def test_each_rule_agrees_with_the_command_line(service, tmp_path, case):
    service.run(
        "publish", "--key", "key", "--out", tmp_path / "rules", *case["publish"], "-", items=case["listed"]
    )
    client = service.client(tmp_path / "rules", service.server)
    manner = {name: case[name] for name in ["region", "digests"] if name in case}
    flags = [f"--{name}={value}".removesuffix("=True") for name, value in manner.items()]
    results = client.lookup(case["asked"], **manner)
    assert sum(map(bool, results)) == case["found"]
    assert agrees(
        case["asked"], results, service.query(tmp_path / "rules", service.server, case["asked"], *flags)
    )
    if "refused" in case:
        with pytest.raises(tacita.BadInput) as caught:
            client.lookup([case["refused"]], **manner)
        assert caught.value.code == "bad_items" and case["refused"] not in str(caught.value)


def test_a_spent_quota_is_told_from_a_wrong_token(service):
    (service.home / "tokens").write_text(f"{TOKEN} 2")
    server, directory = service.serve("--tokens", "tokens"), service.home / "ovuf"
    with pytest.raises(tacita.Refused) as caught:
        service.client(directory, server, token="f" * 16).contains("7")
    assert (type(caught.value), caught.value.code) == (tacita.Refused, "unknown_token")
    client = service.client(directory, server, token=f"{TOKEN}\n")
    assert client.lookup(["7"], pad=2)[0]
    with pytest.raises(tacita.OverQuota) as caught:
        client.contains("7")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert copy.code == "over_quota" and 80_000 < copy.retry_after <= 86_400


def test_a_server_or_a_host_that_is_down_is_unreachable(service):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        for place, code in [(service.home / "voprf", "unreachable"), (f"{url}/sets/voprf", "fetch")]:
            with pytest.raises(tacita.Unreachable) as caught:
                service.client(place, url, timeout=0.2).contains("7")
            assert caught.value.code == code


@pytest.mark.parametrize("lied_about", ["/v1/voprf", "/v1/rows"])
def test_a_lie_is_caught(service, lied_about):
    def change(path, reply):
        return reply[:-20] + bytes([reply[-20] ^ path.startswith(lied_about)]) + reply[-19:]

    server = service.proxy(service.server, change)
    with pytest.raises(tacita.ServerCheated):
        service.client(f"{server}/sets/voprf", server).contains("7")


def test_another_publishers_set_is_refused(service, tmp_path):
    client = tacita.SetClient(
        tacita.keygen(tmp_path / "key"), service.home / "voprf", service.server, cache=tmp_path
    )
    with pytest.raises(tacita.BadSet):
        client.contains("7")


def test_what_would_give_a_wrong_answer_is_refused(service):
    client = service.client(service.home / "voprf", service.server)
    for items in ["7", b"7", [7], [None], io.BytesIO(b"7\n")]:
        with pytest.raises(TypeError):
            client.lookup(items)
    for item in ["secret\n", "\ufeffsecret", "secret\ud800", "secret" * 2**18]:
        with pytest.raises(tacita.BadInput, match="text 2") as caught:
            client.lookup(["7", item])
        assert "secret" not in repr(caught.value) and caught.value.__context__ is None
    assert list(map(bool, client.lookup(["7\n", "", b"7\n", bytearray(b"7")], literal=True))) == [0, 0, 0, 1]
    for wrong in [{"fetch": "buckets"}, {"timeout": -1}, {"token": "a\0b"}]:
        with pytest.raises(tacita.BadInput):
            service.client("set", service.server, **wrong)
    with pytest.raises(tacita.BadInput, match="the text of key.pub"):
        tacita.SetClient("key.pub", "set", service.server)


def test_other_threads_run_and_an_interrupt_ends_the_wait(service, stalled):
    server, reached = stalled
    client = service.client(service.home / "voprf", server)
    with ThreadPoolExecutor() as pool:
        # The proxy is in this process too, so none of this could happen if the lookup held the GIL.
        other = pool.submit(
            lambda: reached.wait() and (client.contains("8"), os.kill(os.getpid(), signal.SIGINT))
        )
        with pytest.raises(KeyboardInterrupt):
            client.contains("7")
    assert other.result()[0] and "7" in client


def test_async_lookups_run_together_and_can_be_cancelled(service, stalled):
    server, reached = stalled
    client = service.client(service.home / "voprf", server, tacita.AsyncSetClient, timeout=3600)

    async def main():
        stuck = asyncio.create_task(client.contains("7"))
        await asyncio.to_thread(reached.wait)
        assert await asyncio.gather(*map(client.contains, ["1", "x", "2"])) == [True, False, True]
        stuck.cancel()
        with pytest.raises(asyncio.CancelledError):
            await stuck

    # The loop's end waits for its threads, so this hangs unless the lookup has really stopped.
    loop = ThreadPoolExecutor(1).submit(asyncio.run, main())
    loop.result(timeout=60)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_and_its_parent_both_go_on(service, tmp_path):
    client = service.client(f"{service.server}/sets/ovuf", service.server, fetch="private")

    def work():
        assert [result.label for result in client.lookup(["1", "2"])] == ["2", "4"]
        tacita.publish(service.key, tmp_path, map(str, range(500)))

    work()
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    work()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_that_is_forked_meanwhile_keeps_no_lock(service, tmp_path):
    child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(60,), daemon=True)

    def items():
        # More than are read ahead, so the publisher has its lock by now.
        yield from map(str, range(5000))
        child.start()

    tacita.publish(service.key, tmp_path, items(), function="voprf")
    tacita.publish(service.key, tmp_path, ["a"], function="voprf")
    assert child.is_alive()
    child.kill()
