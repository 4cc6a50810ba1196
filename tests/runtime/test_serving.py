import re
import socket
from contextlib import suppress
from types import SimpleNamespace

import pytest

from streams.runtime.http import MAX_HEAD_BYTES, MAX_PIPELINED
from streams.runtime.serving import listen, serving


def test_connections_send_an_answer_without_waiting_for_an_ack():
    with (
        listen(SimpleNamespace(host="127.0.0.1", port=0)) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as connection,
    ):
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


async def no_content(scope, receive, send):
    if scope["type"] == "http":
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})


@pytest.fixture(scope="module")
def address():
    listener = listen(SimpleNamespace(host="127.0.0.1", port=0))
    with listener, serving(no_content, listener):
        yield listener.getsockname()


def statuses(address, requests):
    """Of all that is answered until the server hangs up."""
    answers = b""
    with socket.create_connection(address, 60) as connection, suppress(ConnectionError):
        connection.sendall(requests)
        while more := connection.recv(2**16):
            answers += more
    return list(map(int, re.findall(rb"HTTP/1.1 (\d+)", answers)))


LAST = b"GET / HTTP/1.1\r\nhost: a\r\nconnection: close\r\n\r\n"


@pytest.mark.parametrize("start", [b"GET /", b"GET / HTTP/1.1\r\n", b"GET / HTTP/1.1\r\nname: "])
def test_a_head_that_does_not_end_is_refused(address, start):
    assert statuses(address, start.ljust(MAX_HEAD_BYTES, b"x")) == [400]


def test_the_limit_is_on_each_head_and_not_on_a_body_or_a_connection(address):
    large = b"GET / HTTP/1.1\r\nhost: a\r\nname: %s\r\n\r\n" % (b"x" * (MAX_HEAD_BYTES - 100))
    post = b"POST / HTTP/1.1\r\nhost: a\r\ncontent-length: 200000\r\n\r\n" + bytes(200_000)
    assert statuses(address, large * 3 + post + LAST) == [204] * 5


def test_requests_cannot_pile_up_on_a_connection(address):
    request = b"GET / HTTP/1.1\r\nhost: a\r\n\r\n"
    assert len(statuses(address, request * MAX_PIPELINED + LAST)) == MAX_PIPELINED + 1
    assert len(statuses(address, request * 20 * MAX_PIPELINED + LAST)) < MAX_PIPELINED
