"""A read says what it understood, checks that against the answers, and stops where two fit."""

import ast
import gzip
import io
import json
import pickle
import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import scipy.io
from exports import as_csv, as_zip, read

import bayes_infotuple as bi
from bayes_infotuple.data.reading_record import as_json, from_json

pytestmark = pytest.mark.filterwarnings("error")

TRIPLES = [["owl", "bat", "emu"], ["emu", "ant", "owl"], ["bat", "owl", "ant"]]
ODD = "odd,alike_1,alike_2\nbat,owl,emu\nemu,ant,owl\nant,bat,owl\n"


def screens(rows):
    rows = [["html-button-response", head, json.dumps(shown), x] for head, shown, x in rows]
    return as_csv(["trial_type", "stimulus", "choices", "response"], rows)


def several(tmp_path, *tables, **options):
    return read(tmp_path, as_zip({f"{n}.csv": table for n, table in enumerate(tables)}), **options)


def offered_columns(error):
    return [ast.literal_eval(x) for x in re.findall(r"columns=(\{.*?\})", str(error.value))]


@pytest.mark.parametrize(
    "stimulus",
    [
        lambda _: "<p>Pick the one that differs.</p>",
        lambda _: "+",
        lambda _: "",
        json.dumps,
        " ".join,
    ],
)
def test_a_prompt_is_no_head_and_the_option_offered_works(tmp_path, stimulus):
    table = screens((stimulus(x), x, n) for x, n in zip(TRIPLES, (1, 0, 2), strict=True))
    with pytest.raises(ValueError, match="may be a prompt") as error:
        read(tmp_path, table)
    odd, central, *_ = offered_columns(error)
    assert read(tmp_path, table, columns=odd) == read(tmp_path, ODD)
    wanted = ODD.replace("odd", "central").replace("alike", "other")
    assert read(tmp_path, table, columns=central) == read(tmp_path, wanted)


@pytest.mark.parametrize(
    "header", ["img1_file,img2_file,img3_file", "word_a,word_b,word_c", "left,middle,right"]
)
def test_three_items_and_a_choice_do_not_say_what_was_asked(tmp_path, header):
    table = f"{header},response\nowl,bat,emu,bat\nemu,ant,owl,emu\nbat,owl,ant,ant\n"
    with pytest.raises(ValueError, match="--column odd=response") as error:
        read(tmp_path, table)
    assert read(tmp_path, table, columns=offered_columns(error)[0]) == read(tmp_path, ODD)


def test_two_pairs_and_a_response_need_their_coding(tmp_path):
    table, columns = (
        "resp,S1,S2,S3,S4\n1,a,b,c,d\n0,a,b,b,c\n",
        {"pair": ["S1", "S2", "S3", "S4"], "answer": "resp"},
    )
    with pytest.raises(ValueError, match="--answer-is 1,0"):
        read(tmp_path, table, columns=columns)
    wanted = read(tmp_path, "near_1,near_2,far_1,far_2\na,b,c,d\nb,c,a,b\n")
    assert read(tmp_path, table, columns=columns, answer_is=[1, 0]) == wanted


@pytest.mark.parametrize(
    "keys", [["a", "l"], ["ArrowLeft", "ArrowRight"], [70, 74], ["1", "2", "3"]]
)
def test_keys_are_not_items(tmp_path, keys):
    with pytest.raises(ValueError, match="keys or buttons and not items"):
        read(tmp_path, screens((head, keys, keys[0]) for head in TRIPLES[0]))
    with pytest.raises(ValueError, match="keys or buttons and not items"):
        read(tmp_path, screens([("+", keys, keys[0])] * 4), columns={"odd": "response"})


@pytest.mark.parametrize("markup", ["<b>{}</b>", "<div class='x'>\n{}<br></div>", '<img src="{}">'])
def test_markup_around_heads_makes_no_second_item(tmp_path, markup):
    rows = [*((head, shown, 0) for head, *shown in TRIPLES), ("owl", ["ant", "owl"], 1)]
    data = read(tmp_path, screens((markup.format(head), *rest) for head, *rest in rows))
    assert data == read(tmp_path, screens(rows))
    assert data.reading.n_catch_trials == 1


def test_markup_that_tells_items_apart_is_kept(tmp_path):
    a, b, c = (f"<span style='color:{colour}'>x</span>" for colour in ("red", "tan", "blue"))
    with pytest.warns(UserWarning, match="differ only in"):
        assert set(read(tmp_path, screens([(a, [b, c], 0)])).items) == {a, b, c}


@pytest.mark.parametrize("other", ["img/owl.png", "OWL.png", "<i>owl.png</i>", "owl", "a\\owl.png"])
def test_labels_that_may_be_one_item_are_named(tmp_path, other):
    with pytest.warns(UserWarning, match="differ only in .*'owl.png'"):
        read(tmp_path, f"head,near,far\nowl.png,{other},emu.png\n")


def test_one_name_in_two_folders_is_two_items(tmp_path):
    assert len(read(tmp_path, "head,near,far\nowls/1.png,bats/1.png,bats/2.png\n").items) == 3


def test_a_short_question_is_a_prompt_too(tmp_path):
    with pytest.raises(ValueError, match="may be a prompt"):
        read(tmp_path, screens(("Odd one?", shown, 0) for shown in TRIPLES[:2]))


def test_a_prompt_among_the_heads_is_named(tmp_path):
    rows = [
        *((head, shown, 0) for head, *shown in TRIPLES),
        ("Click on the owl", ["ant", "owl"], 1),
    ]
    with pytest.warns(UserWarning, match="'Click on the owl' are never options"):
        read(tmp_path, screens(rows))


@pytest.mark.parametrize(
    "shown", ["item_1,item_2,item_3", "option1,option2,option3", "word_a,word_b,word_c"]
)
def test_numbers_beside_items_could_be_ranks_or_places(tmp_path, shown):
    table = f"head,{shown},rank_1,rank_2,rank_3\nh,a,b,c,2,3,1\n"
    with pytest.raises(ValueError, match=r"(?s)--answer-is rank.*--answer-is position1"):
        read(tmp_path, table)
    for kind, order in {"rank": "c,a,b", "position1": "b,c,a"}.items():
        wanted = read(tmp_path, f"head,rank_1,rank_2,rank_3\nh,{order}\n")
        assert read(tmp_path, table, answer_is=kind) == wanted
    assert read(tmp_path, table + "h,a,b,c,2,1,2\n", answer_is="rank").ties.tolist() == [0, 2]
    with pytest.raises(ValueError, match="line 3: the choices' ranks do not run"):
        read(tmp_path, table + "h,a,b,c,1,3,\n", answer_is="rank")


@pytest.mark.parametrize(("first", "second"), [("1", "2"), ("r", "l")])
def test_the_files_of_a_read_share_one_coding(tmp_path, first, second):
    header = "head,left,right,answer\n"
    one, other = f"a,b,c,{first}\nb,c,a,{second}\n", f"c,a,b,{second if second == 'l' else first}\n"
    assert several(tmp_path, header + other, header + one) == read(tmp_path, header + other + one)


def test_files_that_count_differently_are_not_joined(tmp_path):
    tables = [f"head,choices,answer\na,b|c,{n}\nb,c|a,{n + 1}\nb,c|a,1\n" for n in (0, 1, 1)]
    with pytest.raises(ValueError, match="more than one way"):
        several(tmp_path, *tables, drop_bad_rows=True)


@pytest.mark.parametrize(
    ("column", "cells", "n_repeated"),
    [
        ("timestamp", ["2024-05-01 10:00:01", "2024-05-01 10:00:07", "2024-05-01 10:02:00"], 2),
        ("rt", [1512, 987, 2203], 2),
        ("timestamp", ["2024-05-01"] * 3, 0),
        ("timestamp", ["2024-05-01 10:00"] * 3, 0),
        ("seconds", [2, 2, 3], 0),
        ("block", [1, 2, 3], 0),
    ],
)
def test_rows_recur_only_with_their_rater_and_time(tmp_path, column, cells, n_repeated):
    header = ["head", "near", "far", "rater", column]
    rows = [[*items, "r1", cell] for items, cell in zip(TRIPLES, cells, strict=True)]
    others = [[*row[:3], "r2", row[4]] for row in rows]
    data = several(tmp_path, as_csv(header, rows[:2]), as_csv(header, rows + others))
    assert (len(data), data.reading.excluded.get("repeated row", 0)) == (8 - n_repeated, n_repeated)


def test_an_untimed_export_within_another_is_named(tmp_path):
    rows = list(permutations("abcd", 3))
    with pytest.warns(UserWarning, match="share 12 answers, which count twice"):
        several(tmp_path, *(as_csv(["head", "near", "far"], x) for x in (rows[:12], rows)))


@pytest.mark.parametrize(
    ("header", "sound", "passed", "failed"),
    [
        ("head,left,right,answer", "a,b,c,b", "a,b,a,a", "a,a,b,b"),
        ("head,winner,loser", "a,b,c", "a,b,b", "a,b,a"),
        ("head,choices,selected", "a,b|c|d,b", 'a,a|b|c,"[""b"",""a""]"', "a,a|b|c,c"),
        ("item_1,item_2,item_3,odd", "a,b,c,a", "a,b,a,b", "a,b,a,a"),
        ("odd,alike_1,alike_2,alike_3", "a,b,c,d", "a,b,c,b", "a,b,a,c"),
        ("central,other_1,other_2", "a,b,c", "a,b,a", "b,a,a"),
        ("near_1,near_2,far_1,far_2", "a,b,a,c", "a,a,b,c", "b,c,a,a"),
        ("item_1,item_2,rating", "a,b,4", "a,a,7", "b,b,1"),
    ],
)
def test_an_item_shown_twice_is_a_catch_trial(tmp_path, header, sound, passed, failed):
    data = read(tmp_path, "\n".join([header, passed, sound, passed, failed]))
    assert data == read(tmp_path, f"{header}\n{sound}")
    assert data.reading.catch_trials.iloc[0].tolist()[:2] == [3, 2]


def test_a_reversed_coding_fails_the_catch_trials(tmp_path):
    table = "head,left,right,answer\na,b,c,f\n" + "a,a,b,f\nb,c,b,j\n" * 10
    read(tmp_path, table, answer_is=["f", "j"])
    with pytest.warns(UserWarning, match="catch trials were passed in 0 of 20"):
        read(tmp_path, table, answer_is=["j", "f"])


def test_repeats_that_disagree_far_beyond_chance_are_doubted():
    rows = [(*items, "r") for items in permutations("abcde", 3)]
    table = pd.DataFrame(rows, columns=["head", "near", "far", "rater"])
    with pytest.warns(UserWarning, match="repeats of a query agree in 0 of 30"):
        bi.read_rankings(table)
    guesses = np.random.default_rng(0).integers(len(table), size=2000)
    assert len(bi.read_rankings(table.iloc[guesses])) == 2000


@pytest.mark.parametrize(
    ("table", "sentence"),
    [
        ("head,rank_1,rank_2\ndog,fox,eel", "dog was judged more like fox than eel"),
        ("head,rank_1,rank_2,rank_3\na,b,c,d", "a was judged more like b, then c, than d"),
        ("head,selected_1,selected_2,unranked_1\na,b,c,d", "a was judged more like b and c than d"),
        ("odd,alike_1,alike_2\na,b,c", "a was judged the odd one out beside b and c"),
        ("central,other_1,other_2\na,b,c", "a was judged the most central beside b and c"),
        ("near_1,near_2,far_1,far_2\na,b,c,d", "a and b were judged more alike than c and d"),
        ("left,right,distance\na,b,2", "a and b were rated -2, where higher is more alike"),
        ("head,near,far,tie\na,b,c,yes", "a was judged more like b than c, or as much so (a tie)"),
    ],
)
def test_one_answer_is_put_into_words(tmp_path, table, sentence):
    assert read(tmp_path, table).reading.example == sentence


def test_the_reading_is_printed_and_stored_whole(tmp_path):
    table = "cue,left,right,response,subject,age\na,b,c,2,s1,30\nb,b,c,1,s2,41\nb,c,a,1,s2,41\n"
    reading = read(tmp_path, table).reading
    assert str(reading).splitlines()[:7] == [
        "Format: head/left/right/answer",
        "Columns: head = cue; choices = left, right; answer = response; rater = subject",
        "Ignored: 'age'",
        "For example: a was judged more like c than b",
        "Read: 2 answers, 3 items, 2 raters",
        "Set aside: 1 catch trial",
        "Catch trials passed: 1 of 1",
    ]
    assert "response was read as a position counted from 1" in reading.notes[0]
    again = from_json(as_json(reading))
    assert str(again) == str(reading)
    assert again.catch_trials.equals(reading.catch_trials)


def test_errors_name_the_header_and_a_filters_values(tmp_path):
    with pytest.raises(ValueError, match="'prime', 'w1'") as error:
        read(tmp_path, 'who,prime,w1,w2,picked_word\nprivate-id,a,b,c,"b,c,d,e"\n')
    assert "private-id" not in str(error.value)
    with pytest.raises(ValueError, match="no phase is 'exp', only 'warm-up', 'real'"):
        read(tmp_path, "phase,head,near,far\nwarm-up,a,b,c\nreal,a,b,c\n", where={"phase": "exp"})


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1251", ("груша", "слива", "яблоко")),
        ("cp1250", ("ježek", "kůň", "žába")),
        ("cp1252", ("Bär", "Käse", "Möwe")),
        ("cp1253", ("γάτα", "σκύλος", "ψάρι")),
    ],
)
def test_a_code_page_is_detected_aloud_or_given(tmp_path, encoding, labels):
    table = f"head;near;far\r\n{';'.join(labels)}\r\n".encode(encoding)
    with pytest.warns(UserWarning, match="is not Unicode.*--encoding"):
        assert read(tmp_path, table).items == labels
    assert read(tmp_path, table, encoding=encoding).items == labels
    with pytest.raises(ValueError, match="line 2: its encoding is not utf-8"):
        read(tmp_path, table, encoding="utf-8")


def test_the_files_of_a_read_share_one_code_page(tmp_path):
    tables = (f"head;near;far\n{x}\n".encode("cp1251") for x in ("груша;слива;яблоко", "я;1;2"))
    with pytest.warns(UserWarning, match="is not Unicode"):
        assert "я" in several(tmp_path, *tables).items


def matlab():
    scipy.io.savemat(file := io.BytesIO(), {"triplets": np.eye(3)})
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (matlab, "a MATLAB file .*scipy.io.loadmat"),
        (lambda: gzip.compress(b"X\n\0\0\0\3\0\4"), "an R data file .*write.csv"),
        (lambda: pickle.dumps([1, 2, 3]), "a pickle"),
        (pd.DataFrame({"a": [1]}).to_parquet, "a Parquet file .*read_parquet"),
        (lambda: b"%PDF-1.7\n", "binary .application/pdf"),
    ],
)
def test_a_binary_file_is_named_with_the_way_in(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content())
