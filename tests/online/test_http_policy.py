import gzip
import logging
import multiprocessing
import time
import traceback
import tracemalloc
from contextlib import closing
from email.utils import formatdate
from itertools import pairwise

import pytest
from playback import HANG, KEY, Playback, Reply, made_up, redirect

from earmark.errors import Missing, UserError
from earmark.online.discogs import DISCOGS
from earmark.online.http import Client, Service, body_of, download
from earmark.online.lastfm import LASTFM
from earmark.online.transport import Failure
from earmark.options import validate
from earmark.settings.services import Services

pytest_plugins = ["asking"]

PLAIN = Service("Plain", pace=1)
OK = Reply(b"ok")


@pytest.fixture
def get(server, tmp_path):
    def get(service=PLAIN, limit=1000, **settings):
        with closing(Client(service, Services(**server.settings(**settings)), tmp_path)) as client:
            return client.get(f"{server.url}/a", read=body_of, limit=limit)

    return get


def gaps(server):
    return [later.time - earlier.time for earlier, later in pairwise(server.requests)]


def test_the_user_agent_names_the_product(server, get):
    server.on("/", OK)
    assert get() == b"ok"
    assert server.requests[0].headers["User-Agent"].startswith("earmark/")


@pytest.mark.parametrize("fault", [Reply(status=429), Reply(status=503), Reply(b"half", manner="cut off")])
def test_a_passing_fault_is_retried_and_a_lasting_one_only_so_often(server, get, fault):
    server.on("/", fault, fault, OK, fault)
    assert get() == b"ok"
    with pytest.raises(Failure):
        get()
    assert len(server.requests) == 6


def test_a_bad_request_is_not_repeated(server, get):
    server.on("/", Reply(status=400))
    with pytest.raises(Failure, match="HTTP 400"):
        get()
    assert len(server.requests) == 1


@pytest.mark.parametrize("manner", ["hang", "dribble", "dribble headers"])
def test_the_timeout_covers_the_whole_reply(server, get, manner):
    server.on("/", Reply(b"x" * 100, headers={"Padding": "x" * 100} if "headers" in manner else {}, manner=manner))
    with pytest.raises(Failure, match=r"no whole reply within 0\.2 s"):
        get(timeout=0.2, retries=0)


@pytest.mark.parametrize(
    "first", [made_up({}, 429, Retry_After="1"), made_up({}, 429, X_RateLimit_Remaining="0", X_RateLimit_Reset_In="1")]
)
def test_a_pause_that_is_asked_for_is_kept(server, get, first):
    server.on("/", first, OK)
    assert get() == b"ok"
    assert gaps(server)[0] >= 1


@pytest.mark.parametrize("pause", ["3600", formatdate(time.time() + 86_400, usegmt=True)], ids=["seconds", "date"])
def test_a_long_pause_gives_the_service_up_for_this_run_only(server, get, pause):
    server.on("/", made_up({}, 503, Retry_After=pause), OK)
    with pytest.raises(Failure, match="request to wait"):
        get()
    assert len(server.requests) == 1
    assert get() == b"ok"


def test_an_unreadable_pause_is_no_pause(server, get):
    server.on("/", made_up({}, 429, Retry_After="soon"), OK)
    assert get() == b"ok"


@pytest.mark.parametrize("status", [200, 307])
def test_the_size_limit_holds_after_decompression_and_in_little_memory(server, get, status):
    server.on("/", Reply(gzip.compress(bytes(30_000_000), 1), status, {"Content-Encoding": "gzip", "Location": "/b"}))
    tracemalloc.start()
    try:
        with pytest.raises(Failure, match="more than 1,000 bytes"):
            get()
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_a_reply_of_exactly_the_limit_passes(server, get):
    server.on("/", Reply(gzip.compress(bytes(1000)), headers={"Content-Encoding": "gzip"}))
    assert get() == bytes(1000)


def test_redirects_are_followed_across_hosts_but_not_for_ever(server, get):
    with Playback() as storage:
        server.on("/", redirect(f"{storage.url}/b"), redirect("/a"))
        storage.on("/b", redirect("c", 302))
        storage.on("/c", OK)
        assert get() == b"ok"
    with pytest.raises(Failure, match="redirects"):
        get()


def test_a_redirect_to_a_local_file_is_refused(server, get, tmp_path):
    (tmp_path / "own.txt").write_text("own")
    server.on("/", redirect((tmp_path / "own.txt").as_uri()))
    with pytest.raises(Failure, match="not a web address"):
        get()


def _ask_twice(url, folder, barrier):
    client = Client(PLAIN, Services(pace=0.1), folder)
    barrier.wait()
    for _ in range(2):
        client.get(url, read=body_of)


@pytest.mark.slow
def test_one_pace_holds_across_processes_retries_and_redirects(server, tmp_path):
    server.on("/a", Reply(status=503), redirect("/b"))
    server.on("/b", OK)
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(3)
    jobs = [context.Process(target=_ask_twice, args=(f"{server.url}/a", tmp_path, barrier)) for _ in range(3)]
    for job in jobs:
        job.start()
    for job in jobs:
        job.join()
    assert [job.exitcode for job in jobs] == [0, 0, 0]
    assert len(server.requests) == 13
    assert min(gaps(server)) >= 0.099


@pytest.mark.parametrize("service", [LASTFM, DISCOGS], ids=lambda service: service.name)
def test_a_key_is_not_sent_on_to_another_host(server, get, service):
    with Playback() as other:
        server.on("/", redirect(f"{other.url}/a?api_key={KEY}"))
        with pytest.raises(Failure, match="another host"):
            get(service)
        assert KEY in str(server.requests)
        assert other.requests == []


@pytest.mark.parametrize("reply", [HANG, Reply(KEY.encode(), 400), Reply(status=400, headers={"no colon\r\nA": "b"})])
def test_a_key_is_in_no_log_line_and_no_traceback(server, get, caplog, reply):
    server.on("/", Reply(status=503), reply)
    with caplog.at_level(logging.DEBUG), pytest.raises(Failure) as caught:
        get(LASTFM, timeout=0.5, retries=1)
    assert "api_key=..." in caplog.text
    assert KEY not in caplog.text
    error = caught.value
    while error:
        assert KEY not in "".join(traceback.format_exception(error))
        error = error.__context__


def test_a_netrc_login_does_not_replace_the_token(server, get, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login made-up password made-up\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    server.on("/", OK)
    get(DISCOGS)
    assert server.requests[0].headers["Authorization"] == f"Discogs token={KEY}"


def test_download_gives_the_file_or_one_line(server, tmp_path):
    server.on("/a", OK)
    assert download(f"{server.url}/a", 10, options=Services(), pace_folder=tmp_path) == b"ok"
    with pytest.raises(Missing, match=r"^The download from 127\.0\.0\.1 failed: HTTP 404$"):
        download(f"{server.url}/b", 100, options=Services(), pace_folder=tmp_path)


def test_services_are_named_as_people_write_them():
    services = Services(lyrics=None, social_tags="Last.fm", covers=False)
    assert (services.lyrics, services.social_tags, services.covers) == ("none", "lastfm", "none")


@pytest.mark.parametrize("url", [f"http://127.0.0.1/?api_key={KEY}", f"http://me:{KEY}@127.0.0.1/", "127.0.0.1/api"])
def test_an_address_may_hold_no_secret(url):
    with pytest.raises(UserError, match="lastfm_url") as caught:
        validate(Services, {"lastfm_url": url})
    assert KEY not in str(caught.value)
