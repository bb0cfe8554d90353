import random

import pytest

from agent.changes.files import ProjectFiles
from index.fragments.components import KINDS, scripts_of
from index.structural.patterns import PatternError
from index.structural.search import StructuralSearch
from tests.support.basics import write_files

# Each call of `hit` is code, and each of `miss` is not.
FILES = {
    "a.vue": """<!-- é <script>miss(0)</script> -->
<template>
  <p v-for="(x, at) of hit(1)" :class="{ on: hit(2) > 1 }" title="miss(1)" @click="hit(3); x = 1">miss(2)
    {{ hit(4) }}{{ hit(5) }} <code v-pre>{{ miss(3) }}</code>
    <template #row="{ y = 1 }"><b v-if='hit(6)' /></template>
  </p>
</template>
<script>hit(7)</script>
<script setup lang="ts" generic="T extends Array<string>">
const é: number = hit(8) // miss(4)
if (é) hit(9)
</script>
<style>p::after { content: "{{ miss(5) }}" }</style>
""",
    "a.svelte": """<script context="module">
  export const x = hit(1)
</script>
<script lang='ts'>
  $: y = hit(2) as number
</script>
{#if hit(3)}it's miss(1){:else if hit(4)}{@html hit(5)}{/if}
{#each hit(6) as item, at (item.id)}<a class="b {hit(7)}" {...hit(8)} on:click={() => { hit(9) }}>{"}"}</a>{/each}
{#await hit(10) then value}{hit(11)}{hit(12)}{/await}
<style>a { color: miss(2) }</style>
""",
    "a.astro": """---
const x: number = hit(1)
---
<ul title="{miss(2)} {" id={hit(2)}>miss(1) {x.map((one) => <li>{hit(3)}</li>)}</ul>
<script>hit(4)</script>
""",
    "a.html": """<SCRIPT src="a.js"></SCRIPT><script type="application/json">miss(1)</script>
<button onclick="return hit(1)" title="miss(2)">{{ miss(3) }}</button>
<script type=module>
hit(2)
</script>
""",
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["clean", "windows"])
@pytest.mark.parametrize("language", ["typescript", "javascript", None])
def test_the_code_of_a_component_is_found_in_place_and_rewritten(tmp_path, name, saved, language):
    text = FILES[name]
    write_files(tmp_path, {name: saved(text)})
    search = StructuralSearch(ProjectFiles(tmp_path), tmp_path, "hit($X)", language)
    lines = list(enumerate(text.split("\n"), 1))
    expected = [(row, at + 1) for row, line in lines for at in range(len(line)) if line.startswith("hit(", at)]
    assert [(one.start_line, one.start_column) for one in search.matches()] == expected
    assert search.rewrites("got($X)")[0].after.decode() == saved(text.replace("hit(", "got("))
    assert (
        list(StructuralSearch(ProjectFiles(tmp_path), tmp_path, "miss($X)", language).matches()),
        search.left_out,
    ) == ([], "")


def test_a_match_never_takes_in_markup(tmp_path):
    write_files(tmp_path, FILES)
    found = [one.text for one in StructuralSearch(ProjectFiles(tmp_path), tmp_path, "if ($C) $S", "vue").matches()]
    assert (found, list(StructuralSearch(ProjectFiles(tmp_path), tmp_path, "[$$$]", "ts").matches())) == (
        ["if (é) hit(9)"],
        [],
    )


@pytest.mark.parametrize("replacement", ['f("b")', '"b"', "f('</script>')"])
def test_a_rewrite_that_would_end_an_attribute_or_a_script_is_refused(tmp_path, replacement):
    write_files(tmp_path, {"a.vue": '<template>\n<a :b="f(1)" />\n</template>\n<script>\nf(1)\n</script>\n'})
    with pytest.raises(PatternError, match=r"syntax error at a\.vue:[25]"):
        StructuralSearch(ProjectFiles(tmp_path), tmp_path, "f(1)", "js").rewrites(replacement)


@pytest.mark.parametrize("kind", KINDS)
def test_broken_markup_moves_no_byte_and_no_line(kind):
    chance, whole = random.Random(kind), "".join(FILES.values()).encode()
    for _ in range(300):
        source = b"".join(whole[(at := chance.randrange(len(whole))) : at + 40] for _ in range(6))
        scripts = scripts_of(kind, source)
        assert list(map(len, scripts.text.split(b"\n"))) == list(map(len, source.split(b"\n")))
        assert all(scripts.text[start:end] == source[start:end] for start, end in scripts.spans)
