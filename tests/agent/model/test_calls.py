import json

from hypothesis import given
from hypothesis import strategies as st

from agent.model.calls import CallAssembler

calls = st.lists(
    st.tuples(st.sampled_from(["grep", "glob"]), st.dictionaries(st.text(max_size=3), st.text())), max_size=4
)


@given(calls, st.integers(1, 9), st.booleans(), st.sampled_from(["own", "same", "none"]), st.booleans())
def test_calls_survive_any_way_of_streaming_them(calls, size, indexed, ids, repeat_id):
    assembler = CallAssembler()
    for number, (name, arguments) in enumerate(calls):
        text, call_id = json.dumps(arguments), {"own": f"id{number}", "same": "id", "none": ""}[ids]
        for at in range(0, len(text), size):
            sent_id = call_id if repeat_id or not at else ""
            assembler.add(number if indexed else 0, sent_id, "" if at else name, text[at : at + size], {})
    made = assembler.finish({"id0"})
    assert [(call.name, json.loads(call.arguments)) for call in made] == calls
    assert len({call.id for call in made} - {"id0", ""}) == len(calls)


def test_interleaved_calls_are_kept_apart():
    assembler = CallAssembler()
    for index, name, text in [(0, "a", '{"x"'), (1, "b", '{"y"'), (0, "", ": 1}"), (1, "", ": 2}")]:
        assembler.add(index, "", name, text, {})
    assert [call.arguments for call in assembler.finish(())] == ['{"x": 1}', '{"y": 2}']
