"""A dataset's later files and changes are read in the light of what it already holds."""

import pytest

from tests.api.caller import expect, refused


def codes(answer):
    return [warning["code"] for warning in answer["warnings"]]


@pytest.mark.parametrize("format", ["parquet", "npz"])
def test_categories_of_rows_that_are_gone_are_not_passed_on(api, format):
    api.create("all", [["near", 0], ["secret", 1], ["far", 100]], list("AAB"))
    api.run("all", "condense", into="kept")
    api.change("all", delete=[1])
    for name in ("kept", "all"):
        dataset = api.change(name, append={"rows": [["new", 50], ["far", 9]], "labels": list("BB")})
        assert [row["values"][0] for row in api.rows(name)] == ["near", "far", "new", "far"]
        assert codes(api.classify(name, [["secret", 0]])) == ["unseen_category"]
        exported = api.get(f"/v1/datasets/{name}/export", params={"format": format}).content
        assert api.upload(f"{name}-copy", exported)["fingerprint"] == dataset["fingerprint"]
        assert codes(api.classify(f"{name}-copy", [["secret", 0]])) == ["unseen_category"]


def test_an_append_without_the_label_column_is_refused(api):
    api.upload("pets", b"a,b,kind\n1,2,cat\n3,4,dog\n5,6,cat\n")
    response = api.post("/v1/imports?name=pets&mode=append", content=b"a,b,note\n7,8,old\n")
    refused(response, 422, "kind", "label=")


def test_a_replacement_keeps_the_label_and_id_columns_that_it_still_has(api):
    text = b"a,b,row,c\n0,1,p,1\n1,2,q,0\n0,3,r,1\n1,4,s,0\n"
    first = api.upload("set", text, label="a", id="row")
    assert api.upload("set", text, mode="replace")["fingerprint"] == first["fingerprint"]
    other = api.upload("set", b"x,label\n1,2\n", mode="replace")
    assert (other["label_column"], codes(other)) == ("label", ["columns_changed"])


def test_labels_that_differ_from_a_class_only_in_case_warn_or_merge(api):
    api.upload("pets", b"x,label\n1,Cat\n2,Dog\n")
    merged = api.upload("pets", b"x,label\n3,CAT\n", mode="append", letter_case="merge")
    assert merged["classes"][0] == {"label": "Cat", "count": 2}
    assert codes(api.upload("pets", b"x,label\n3,CAT\n", mode="append")) == ["letter_case"]
    assert codes(api.change("pets", append={"rows": [[4]], "labels": ["cat"]})) == ["letter_case"]
    assert codes(api.change("pets", relabel=[{"id": 0, "label": "dog"}])) == ["letter_case"]


def test_words_for_missing_cells_hold_for_later_files(api):
    api.upload("set", b"a,b,label\n1,-999,A\n2,-500,B\n1,7,A\n1,8,A\n", missing="-999")
    response = api.post("/v1/datasets/set/classify-file", content=b"a,b\n1,-999\n")
    assert expect(response, 200)["labels"] == ["A"]
    api.upload("set", b"a,b,label\n5,-999,B\n", mode="append")
    assert api.rows("set")[-1]["values"] == [5, None]


def test_a_first_row_that_may_be_data_is_not_dropped_silently(api):
    text = b"1.5,2.5,target\n3.5,4.5,clutter\n3.5,4.7,clutter\n"
    refused(api.post("/v1/imports?name=radar", content=text), 422, "header=false")


def test_an_export_with_a_feature_named_label_needs_its_label_named(api):
    api.create("set", [[1, 5], [2, 6]], list("AB"), columns=["w", "label"])
    exported = api.get("/v1/datasets/set/export").content
    refused(api.post("/v1/imports?name=copy", content=exported), 422, "label_2")
    api.upload("copy", exported, label="label_2")
    assert api.rows("copy") == api.rows("set")


def test_a_replacement_leaves_out_what_was_ignored_and_queries_go_on(api):
    api.upload("set", b"a,cost,b,label\n1,9,2,A\n5,7,6,B\n", ignore="cost")
    for _ in range(2):
        dataset = api.upload("set", b"B,cost,A,label\n2,9,1,A\n1,7,2,B\n", mode="replace")
        assert [column["name"] for column in dataset["columns"]] == ["a", "b"]
        assert api.classify("set", [[1, 2], {"a": 2, "b": 1}])["labels"] == ["A", "B"]


def test_labels_with_and_without_a_point_are_one_class(api):
    api.upload("set", b"a,label\n1,1.0\n2,2.0\n")
    dataset = api.upload("set", b"a,label\n3,1\n4,2\n", mode="append")
    assert dataset["classes"] == [{"label": 1, "count": 2}, {"label": 2, "count": 2}]
    api.create("text", [1, 2], ["1.0", "2.0"])
    api.upload("text", b"x0,label\n3,1\n", mode="append")
    dataset = api.change("text", append={"rows": [[4]], "labels": [2]})
    assert dataset["classes"] == [{"label": "1.0", "count": 2}, {"label": "2.0", "count": 2}]


@pytest.mark.parametrize(
    ("trained", "tested"),
    [
        ([1, 2], [1.0, 2.0]),
        ([1, 2], ["1.0", "2.0"]),
        (["1.0", "2.0"], [1, 2]),
        (["red", "blue"], ["RED", "Blue"]),
    ],
)
def test_a_test_dataset_meets_categories_and_labels_as_queries_do(api, trained, tested):
    columns = [{"name": "v", "type": "categorical"}]
    api.create("train", trained, trained, columns=columns)
    api.create("test", tested, tested, columns=columns)
    assert api.classify("train", tested)["labels"] == trained
    assert api.run("train", "cell-errors", test="test")["result"]["error"] == 0


def test_a_spreadsheets_error_is_no_class_and_a_relabelling_takes_the_datasets_spelling(api):
    refused(
        api.post("/v1/imports?name=bad", content=b"x,label\n1,a\n2,#REF!\n3,b\n"), 422, "missing"
    )
    api.create("old", [1, 2], ["1.0", "2.0"])
    changed = api.change("old", relabel=[{"id": 1, "label": 1}])
    assert changed["classes"] == [{"label": "1.0", "count": 2}]


def test_later_files_follow_the_metadata_of_the_first(api):
    first = b"id,who,a,b,kind\n1,007,1.5,2,cat\n1,008,3.5,4,dog\n"
    made = api.upload("pets", first, metadata="who")
    assert made["metadata_columns"] == {"id_2": "integer", "who": "text"}
    for later, options in [
        (b"kind,b,a,WHO,id\ncat,6,5.5,9,1\n", {}),
        (b"1,10,7.5,8,dog\n", {}),
        (b"a,b,age,kind\n9.5,10,3,cat\n", {"metadata": "age"}),
    ]:
        assert codes(api.upload("pets", later, mode="append", **options)) == codes(made)
    about = [tuple(row["metadata"].values()) for row in api.rows("pets")[2:]]
    assert about == [(1, "9", None), (1, "10", None), (None, None, 3)]

    for queries in (
        b"who,age,id,a,b\nx,y,1,1.5,2\nx,y,1,1.5,2\n",
        b"1.5,2\n" * 2,
        b"1,9,1.5,2\n" * 2,
    ):
        answer = expect(api.post("/v1/datasets/pets/classify-file", content=queries), 200)
        assert (answer["labels"], codes(answer)) == (["cat", "cat"], [])
    assert codes(api.classify("pets", [{"a": 1, "b": 2, "who": "x"}])) == []

    again = b"who,a,b,kind\n1,1.5,2,cat\n2,3.5,4,dog\n"
    assert api.upload("pets", again, mode="replace")["metadata_columns"] == {"who": "text"}
    assert api.upload("pets", again, mode="replace", type="who:numeric")["n_features"] == 3
