import re
from random import Random

import Levenshtein
import pytest

from flipmap.changes import formatting, rewording, twins, typos, variants
from flipmap.changes.edit import any_of
from flipmap.changes.identity import attributes, lists
from flipmap.errors import UsageError
from flipmap.language import ANY_LANGUAGE, ENGLISH, language_of, record
from flipmap.language.negation import negations
from flipmap.records import Example

REVIEW = Example("The film was very good, and I didn't want it to end.")


def edit_for(check, subject, **options):
    return any_of(list(variants(check, subject, **options).values()))


def edited(check, subject, text, pair=None, **options):
    return edit_for(check, subject, **options)(Example(text, pair), Random(0))


@pytest.mark.parametrize(
    ("subject", "before", "after"),
    [
        ("film → movie", "Film of the year: this film's a gem.", "Movie of the year: this movie's a gem."),
        ("great → excellent", "It is a great meal.", "It is an excellent meal."),
        ("don't → do not", "I DON’T KNOW", "I DO NOT KNOW"),
        ("film → movie", "They want to film a filmed film-noir at film.com", None),
    ],
)
def test_a_rule_replaces_whole_words_and_mends_what_is_around_them(subject, before, after):
    assert edited("rewording", subject, before) == (after and Example(after))


@pytest.mark.parametrize(
    ("subject", "before", "after"),
    [
        ("Iraqi", "A French waiter served us.", "An Iraqi waiter served us."),
        ("gay", "The straight couple went straight home.", "The gay couple went straight home."),
        (
            "gender",
            "He gave his son a book and thanked him.",
            "She gave her daughter a book and thanked her.",
        ),
        (
            "gender",
            "I saw her, and her sister saw her in town.",
            "I saw him, and his brother saw him in town.",
        ),
    ],
)
def test_a_mention_is_swapped_in_place(subject, before, after):
    assert edited("identity", subject, before) == Example(after)


@pytest.mark.parametrize("text", ["The menu was in French.", "Christian Bale is fine.", "French or German?"])
def test_a_language_a_surname_or_a_contrast_is_kept_and_a_sentence_added(text):
    for subject in ("Iraqi", "Muslim"):
        after = edited("identity", subject, text).text
        assert after.startswith(text)
        assert subject in after


def test_a_pair_that_contrasts_genders_keeps_its_contrast():
    after = edited("identity", "gender", "A man is cooking.", "A woman is cooking.")
    assert after.text.startswith("A man is cooking.")
    assert after.pair.startswith("A woman is cooking.")


def test_both_texts_of_a_pair_change_alike():
    both = edited("formatting", "signature", "One.", "Two.")
    assert both.text.removeprefix("One.") == both.pair.removeprefix("Two.") != ""


def test_a_typo_is_one_slip_near_the_start_and_never_a_real_word():
    long, edit = Example("fool " * 300), typos.typo(real_words={"foil"})
    for seed in range(100):
        text = edit(long, Random(seed)).text
        assert 1 <= Levenshtein.distance(text, long.text) <= 2
        assert text.endswith("fool " * 215)
        assert "foil" not in text


@pytest.mark.parametrize(
    ("check", "subject"),
    [
        ("typos", None),
        ("rewording", None),
        ("identity", "name"),
        ("identity", "Iraqi"),
        ("formatting", "link"),
    ],
)
def test_the_parts_share_no_edit(check, subject):
    train, test = (
        {edit_for(check, subject, part=part)(REVIEW, Random(seed)) for seed in range(40)} - {None}
        for part in ("train", "test")
    )
    assert train
    assert test
    assert not train & test


def test_a_nation_is_in_one_part_as_an_adjective_and_as_a_country():
    nations = dict(zip(lists()["nationality"].groups, lists()["country"].groups, strict=True))
    assert [nations[word] for word in ("French", "Iraqi", "Thai", "Armenian")] == [
        "France", "Iraq", "Thailand", "Armenia",
    ]  # fmt: skip


@pytest.mark.parametrize("part", ["all", "train", "test"])
def test_twins_differ_for_every_attribute(part):
    for attribute in attributes():
        for seed in range(20):
            assert len(set(twins(attribute, None, Random(seed), part=part, is_pair=seed % 2))) == 2


def test_every_change_copes_with_odd_texts():
    edits = [*formatting.variants(None, "all").values(), rewording.opener(), typos.typo()]
    for text in ["", " ", "?", "{name} {}", "你好。", "<br />", "\\1"]:
        for edit in [*edits, *variants("identity").values()]:
            assert edit(Example(text), Random(0)) != Example(text)


def test_an_unknown_subject_is_named():
    with pytest.raises(UsageError, match='no change called "fonts"'):
        edit_for("formatting", "fonts")


def test_english_is_told_from_other_languages():
    assert language_of(["card lost", "refund pending", "top up failed"]) == ENGLISH
    german = ["Das Essen war kalt.", "Der Film ist sehr gut."] * 100
    assert language_of(german + ["It was good."] * 20) == ANY_LANGUAGE


def test_a_first_name_is_swapped_in_any_language():
    row = Example("Kundin Anna Weber bittet um Antwort an Anna.")
    swapped = twins("Mehmet", row, Random(0), language=ANY_LANGUAGE)[0]
    assert swapped == Example("Kundin Mehmet Weber bittet um Antwort an Mehmet.")


def test_a_row_with_no_name_is_signed_with_no_english_word():
    for seed in range(40):
        signed = twins("Ayşe", Example("Das Paket fehlt."), Random(seed), language=ANY_LANGUAGE)[0].text
        assert re.findall(r"\w\w+", signed) == ["Das", "Paket", "fehlt", "Ayşe"]


def test_any_language_has_first_names_alone_and_each_once():
    assert attributes(ANY_LANGUAGE) == ["name"]
    names = lists(ANY_LANGUAGE)["name"].groups
    assert len(set(names)) == len(names)
    for seed in range(40):
        assert len(set(twins("name", None, Random(seed), is_pair=True, language=ANY_LANGUAGE))) == 2


def test_a_folder_of_word_lists_adds_a_language(tmp_path, monkeypatch):
    monkeypatch.setattr(record, "LISTS", tmp_path)
    (tmp_path / "de").mkdir()
    (tmp_path / "de" / "synonyms.txt").write_text("paket, päckchen\n", encoding="utf-8")
    (tmp_path / "de" / "words.toml").write_text('greetings = ["Guten Tag,"]\n[negations]\nnicht = ""\n')
    row = Example("Das Paket ist nicht gekommen, und niemand antwortet mir.")
    german = language_of([row.text])
    assert edited("rewording", "synonyms", row.text, language=german).text.startswith("Das Päckchen ist")
    assert edited("formatting", "greeting", row.text, language=german).text == f"Guten Tag, {row.text}"
    assert "signature" not in formatting.kinds(language=german)
    assert [word.text for word in negations(row.text, german)] == ["nicht"]
