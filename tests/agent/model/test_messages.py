import json

from hypothesis import given
from hypothesis import strategies as st

from agent.model.entries import AssistantEntry, Call, ResultEntry, UserEntry
from agent.model.messages import to_messages
from agent.protocol.prompts import Image
from tests.support.chats import assert_calls_are_paired


@st.composite
def interrupted_histories(draw):
    """Turns that each may have been killed after any entry."""
    entries = []
    for turn in range(draw(st.integers(1, 5))):
        calls = tuple(Call(f"{turn}-{n}", draw(st.text()), draw(st.text())) for n in range(draw(st.integers(0, 3))))
        reply = AssistantEntry(draw(st.sampled_from("ab")), draw(st.sampled_from(["", " ", "text"])), calls=calls)
        images = (Image("image/png", b"x"),) * draw(st.integers(0, 1))
        results = [ResultEntry(call.id, True, "result", images=images) for call in draw(st.permutations(calls))]
        whole = [UserEntry("ask", "ask"), reply, *results]
        entries += whole[: draw(st.integers(1, len(whole)))]
    return entries


@given(interrupted_histories(), st.booleans())
def test_any_interrupted_history_is_valid_for_a_provider(entries, sees_images):
    messages = to_messages(entries, "a", sees_images)
    assert_calls_are_paired(messages)
    assert "user,user" not in ",".join(message["role"] for message in messages)
    for message in messages:
        assert message["content"] or message["tool_calls"]
        for call in message.get("tool_calls", ()):
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
            assert call["function"]["name"].isascii()


def test_old_images_are_dropped_in_batches():
    def shown(count):
        entries = [UserEntry("see", "see", images=(Image("image/png", b"x"),))] * count
        return json.dumps(to_messages(entries, "a", True)).count("data:image/png")

    assert [shown(count) for count in (19, 20, 29, 30)] == [19, 10, 19, 10]
