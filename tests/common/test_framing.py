"""Finding messages in a stream."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.framing import MAX_MESSAGE_BYTES, FramingError, HeaderFraming, LineFraming

frame = HeaderFraming.frame
bodies = st.lists(st.binary(max_size=80) | st.sampled_from([b"Content-Length: 3\r\n\r\nabc", b"\r\n\r\n"]), max_size=6)
noise = st.binary(max_size=60).filter(lambda text: b"content-length:" not in text.lower())
banners = noise | st.sampled_from([b"Listening\r\n\r\n", b"Content-Len", b"x" * 5000, b"a: b\r\n"])


def unframe(*chunks):
    unframer = HeaderFraming()
    return [body for chunk in chunks for body in unframer.feed(chunk)]


def cut(stream, data):
    points = data.draw(st.lists(st.integers(0, len(stream)), max_size=12))
    return [stream[start:end] for start, end in pairwise([0, *sorted(points), len(stream)])]


@given(bodies, st.data())
def test_bodies_survive_any_chunking_and_any_noise_between_them(sent, data):
    stream = b"".join(data.draw(banners) + frame(body) for body in sent)
    assert unframe(*cut(stream, data)) == sent


@given(
    st.lists(st.sampled_from([b"Content-Length:", b"content-length: 2", b" 1", b"-", b"\r\n", b"\n", b"a:", b"{}"])),
    st.data(),
)
def test_a_garbled_stream_reads_the_same_however_it_is_cut(pieces, data):
    def outcome(chunks):
        unframer, seen = HeaderFraming(), []
        try:
            for chunk in chunks:
                for body in unframer.feed(chunk):
                    seen.append(body)
        except FramingError as error:
            seen.append(str(error))
        return seen

    stream = b"".join(pieces)
    assert outcome(cut(stream, data)) == outcome([stream])


def test_a_message_may_arrive_a_byte_at_a_time():
    body = '{"text": "žluť 🐎"}'.encode()
    assert unframe(*(bytes([byte]) for byte in frame(body) * 2)) == [body, body]


@pytest.mark.parametrize(
    "header",
    [
        b"content-length:2\r\n\r\n",
        b"Content-Length: 2\n\n",
        b"Content-Length: 2\r\nContent-Type: application/vscode-jsonrpc; charset=utf-8\r\n\r\n",
        b"Content-Type: application/json\r\nContent-Length: 2\r\n\r\n",
    ],
)
def test_headers_as_programs_write_them(header):
    assert unframe(header + b"{}") == [b"{}"]


@pytest.mark.parametrize("length", [str(MAX_MESSAGE_BYTES + 1), "9" * 150, "-1", "1e3", ""])
def test_an_absurd_length_is_refused_at_once_and_earlier_messages_are_kept(length):
    bodies = HeaderFraming().feed(frame(b"{}") + f"Content-Length: {length}\r\n\r\n".encode())
    assert next(bodies) == b"{}"
    with pytest.raises(FramingError, match="limit"):
        next(bodies)


def test_endless_noise_is_not_kept():
    unframer = HeaderFraming()
    for _ in range(100):
        assert not list(unframer.feed(b"noise " * 10_000))
    assert len(unframer._buffer) < 10_000
    assert list(unframer.feed(frame(b"{}"))) == [b"{}"]


@given(st.lists(st.binary(max_size=80).filter(lambda body: b"\n" not in body), max_size=6), st.data())
def test_lines_survive_any_chunking(sent, data):
    framing = LineFraming()
    chunks = cut(b"".join(map(framing.frame, sent)) + b"unfinished", data)
    assert [body for chunk in chunks for body in framing.feed(chunk)] == sent


def test_a_line_without_end_is_refused_at_the_limit():
    framing = LineFraming()
    assert not list(framing.feed(b"x" * MAX_MESSAGE_BYTES))
    with pytest.raises(FramingError, match="limit"):
        list(framing.feed(b"x"))
