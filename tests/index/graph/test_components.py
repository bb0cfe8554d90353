import pytest

from index.graph.protocol import GraphQuery
from index.graph.report import describe

API = {"src/lib/api.ts": "export function load(id: number) {}\n", "other.ts": "export function load() {}\n"}
VUE = """<template>
  <a @click="save" :title="load(1)" :format="shown" />
</template>
<script setup lang="ts">
import { load } from './lib/api'
/** Stores it. */
function save(): void {
  load(2)
}
const shown = () => load(3)
</script>
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_calls_in_scripts_and_templates_resolve_through_imports(graph, ending):
    svelte = "<script>\nimport { load as get } from '$lib/api'\n</script>\n{get(1)}\n"
    files = {"src/A.vue": VUE, "src/B.svelte": svelte}
    made = graph(API | {path: text.replace("\n", ending) for path, text in files.items()})
    callers = [(one.path, one.line, one.symbol, one.certain) for one in made.ask("callers", "load", "src").places]
    assert callers == [
        ("src/A.vue", 2, "", True),
        ("src/A.vue", 8, "save", True),
        ("src/A.vue", 10, "shown", True),
        ("src/B.svelte", 4, "", True),
    ]
    assert made.ask("callers", "load", "other.ts").places == ()
    (save,) = made.ask("definition", "save").subjects
    assert (save.line, save.end_line, save.doc) == (7, 9, "Stores it.")


def test_a_handler_is_called_and_a_bound_function_is_passed(graph):
    made = graph(API | {"src/A.vue": VUE})
    assert [one.line for one in made.ask("callers", "save").places] == [2]
    assert (made.ask("callers", "shown").places, [one.line for one in made.ask("impact", "shown").places]) == ((), [2])


def test_the_callers_of_a_whole_component_say_that_tags_are_not_seen(graph):
    answer = graph({"A.vue": VUE}).ask("callers", path="A.vue")
    assert "use as a tag" in describe(GraphQuery("callers", path="A.vue"), answer)
