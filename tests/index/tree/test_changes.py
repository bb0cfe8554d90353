from index.tree.changes import Changes


def test_the_later_news_of_a_path_cancels_the_earlier():
    changes = Changes()
    changes.upsert("a"), changes.delete("a"), changes.delete("b"), changes.upsert("b")
    assert changes == Changes(upserts={"b"}, deletions={"a"})
    changes.extend(Changes(upserts={"a"}, deletions={"b"}))
    assert changes == Changes(upserts={"a"}, deletions={"b"})


def test_a_changed_ignore_file_stands_for_its_whole_folder():
    changes = Changes()
    changes.delete("src/.gitignore")
    assert changes.upserts == {"src"}
