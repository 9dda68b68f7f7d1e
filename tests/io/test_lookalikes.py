"""Tables that could pass for something else."""

import json

import pytest
from exports import read

MTURK = "WorkerId,HITId,"


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (
            "subject,stim1,stim2,distance,response\ns,dog,cat,2,6\ns,dog,eel,5,1\n",
            "rating=response",
        ),
        (
            "ResponseId,head,left,right,answer,head_2,left_2,right_2,answer_2\n"
            "R_1,dog,cat,eel,cat,owl,hen,cod,hen\n",
            "may hold more trials",
        ),
        ("head,a,b,c,answer\ndog,cat,eel,Unsure,Unsure\n", "button for a tie"),
    ],
)
def test_a_doubtful_reading_is_warned_of(tmp_path, content, warning):
    columns = {"choices": ["a", "b", "c"]} if ",a,b,c," in content else None
    with pytest.warns(UserWarning) as caught:
        read(tmp_path, content, columns=columns)
    assert any(warning in str(each.message) for each in caught)


def test_packed_trials_whose_numbers_could_be_transposed_are_refused(tmp_path):
    names = ",".join(f"Input.word1_{n},Input.word2_{n},Answer.rating_{n}" for n in (1, 2))
    with pytest.raises(ValueError, match="either number"):
        read(tmp_path, f"{MTURK}{names}\nw,h,dog,cat,7,eel,owl,1\n")


def test_mturks_prefix_does_not_hide_a_ratings_direction(tmp_path):
    data = read(
        tmp_path, f"{MTURK}Input.word1,Input.word2,Answer.rating\nw,h,dog,cat,7\nw,i,dog,eel,2\n"
    )
    assert data.ratings.tolist() == [7, 2]


def test_a_mirrored_matrix_with_a_blank_counts_each_pair_once(tmp_path):
    data = read(tmp_path, ",dog,cat,whale\ndog,0,2,6\ncat,2,0,\nwhale,6,7,0\n", higher="alike")
    assert sorted(data.ratings) == [2, 6, 7]


def test_rs_altered_column_names_are_the_rows_items(tmp_path):
    content = ",polar.bear,cat,X3d\npolar bear,0,2,6\ncat,2,0,7\n3d,6,7,0\n"
    assert set(read(tmp_path, content, higher="alike").items) == {"polar bear", "cat", "3d"}


def test_a_long_tables_tie_column_is_kept(tmp_path):
    content = "query,head,item,rank,tie\n1,dog,cat,1,yes\n1,dog,eel,2,yes\n"
    assert read(tmp_path, content).ties.tolist() == [1]


def test_two_top_1_answers_under_one_name_are_not_a_tie(tmp_path):
    rows = "".join(f"1,dog,{x}\n" for x in ("cat,1", "eel,", "owl,1", "fox,"))
    with pytest.raises(ValueError, match="rank"):
        read(tmp_path, f"query,head,item,rank\n{rows}")


def test_another_doubt_does_not_silence_that_of_a_rival_column(tmp_path):
    table = "stim1,stim2,distance,response,status,arm,repeat_of\ndog,cat,2,6,kept,active,\n"
    with pytest.warns(UserWarning) as caught:
        read(tmp_path, table)
    said = " ".join(str(each.message) for each in caught)
    assert "full record" in said and said.count("--column rating=response") == 1


@pytest.mark.parametrize(
    "matrix",
    [
        ",a,b,c\na,,,\nb,5,,\nc,1,2,\nmean,3,2,\n",
        ",a,b,c,Total\na,0,5,1,6\nb,5,0,2,7\nc,1,2,0,3\nTotal,6,7,3,16\n",
    ],
)
def test_a_matrixs_summary_is_no_item(tmp_path, matrix):
    with pytest.raises(ValueError, match="sums up the others"):
        read(tmp_path, matrix, higher="alike")


def test_a_matrix_may_have_an_item_named_mean(tmp_path):
    data = read(tmp_path, ",kind,mean,nice\nkind,,1,6\nmean,1,,2\nnice,6,2,\n", higher="alike")
    assert data.items == ("kind", "mean", "nice")


def jspsych(trials):
    kinds = {"trial_type": "html-button-response", "time_elapsed": 1000}
    return json.dumps([kinds | {"trial_index": n} | trial for n, trial in enumerate(trials)])


@pytest.mark.parametrize("buttons", [list("1234567"), ["Not at all", "Somewhat", "Very"]])
def test_likert_buttons_are_refused_with_advice_that_works(tmp_path, buttons):
    pairs = enumerate([("cat", "dog"), ("cat", "eel"), ("dog", "eel")])
    export = jspsych(
        {"stimulus": f"How alike are {a} and {b}?", "choices": buttons, "response": n}
        | {"word1": a, "word2": b}
        for n, (a, b) in pairs
    )
    with pytest.raises(ValueError, match=r"rates a pair.*--column rating=response"):
        read(tmp_path, export)
    columns = {"pair": ["word1", "word2"], "rating": "response"}
    assert read(tmp_path, export, columns=columns, higher="alike").ratings.tolist() == [0, 1, 2]


@pytest.mark.parametrize("responses", [[0, 1, 2], ["cat", "Can't tell", "dog"]])
def test_a_button_for_cant_tell_is_a_tie(tmp_path, responses):
    queries = [("dog", "cat", "eel"), ("cat", "eel", "dog"), ("eel", "cat", "dog")]
    export = jspsych(
        {"stimulus": head, "choices": [left, "Can't tell", right], "response": response}
        for (head, left, right), response in zip(queries, responses, strict=True)
    )
    data = read(tmp_path, export)
    assert (data.items, data.ties.tolist()) == (("cat", "dog", "eel"), [0, 1, 0])
    assert data.to_frame().rank_1[[0, 2]].tolist() == ["cat", "dog"]
    assert [data.items[x] for x in data.displayed[1]] == ["eel", "dog"]


@pytest.mark.filterwarnings("error")
def test_a_necktie_is_an_item_like_any_other(tmp_path):
    assert "tie" in read(tmp_path, "head,rank_1,rank_2\ntie,hat,sock\nhat,tie,sock\n").items
