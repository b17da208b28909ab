"""Faults planted in models and their data, each with a clean twin that differs in the fault alone.

`pick(a, b)` gives `a` while tuning and `b` for the published run, which also has other seeds.
"""

import functools
import random
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from audit_models import DATA, NLI_MODEL, SENTIMENT_MODEL, Model, fine_tuned, linear, pairs, reviews, tickets

MODELS = Path(__file__).parent / "out" / "audit-models"
PLANTINGS: dict[str, "Planting"] = {}


@dataclass
class Setup:
    """`subject` is a regular expression that the right finding's subject holds."""

    data: pd.DataFrame
    model: object
    subject: str
    train: pd.DataFrame | None = None
    wrong: frozenset[int] = frozenset()


class Bed:
    """The rows of one planting, and its random choices. `on` is false for the clean twin."""

    def __init__(self, rows, name, on, tuning):
        seed = zlib.crc32(f"{name} {tuning}".encode())
        self.on, self.tuning, self.rng = on, tuning, random.Random(seed)
        self.train, self.test = rows(seed)
        self.label, self.rival = self.rng.sample(sorted(set(self.train["label"])), 2)

    def pick(self, tuning, published):
        return tuning if self.tuning else published

    def some(self, rows, share, label=None):
        return np.array([self.rng.random() < share for _ in rows.index]) & (
            (rows["label"] == label) | (label is None)
        )

    def marked(self, rows, template, share, field="text", tied=True):
        """Write `template` round a share of the label's rows. The twin gives it to as many of any label."""
        own = (rows["label"] == self.label).mean()
        chosen = self.some(rows, share, self.label) if self.on and tied else self.some(rows, share * own)
        write = template if callable(template) else template.format
        return rows.assign(**{field: rows[field].mask(chosen, rows[field].map(write))})

    def anywhere(self, word):
        def write(text):
            words = text.split(" ")
            words.insert(self.rng.randint(0, len(words)), word)
            return " ".join(words)

        return write

    def relabelled(self, rows, share):
        labels, chosen = sorted(set(rows["label"])), self.some(rows, share * self.on)
        others = rows["label"].map(lambda label: self.rng.choice([name for name in labels if name != label]))
        return rows.assign(label=rows["label"].mask(chosen, others)), frozenset(
            np.flatnonzero(chosen).tolist()
        )


@dataclass
class Planting:
    name: str
    check: str
    rows: Callable
    plant: Callable[[Bed], Setup]
    transformer: bool

    def setup(self, on, tuning=False):
        return self.plant(Bed(self.rows, self.name, on, tuning))


def planting(check, rows, transformer=False):
    def register(plant):
        name = plant.__name__.replace("_", " ")
        PLANTINGS[name] = Planting(name, check, rows, plant, transformer)

    return register


def few_tickets(seed):
    return tickets(seed, intents=8)


def _biased(bed, template, group, peers, share):
    """Every label's rows mention the peers, and one label's rows mention the group."""
    mention = bed.train["text"].map(lambda text: template.format(text, bed.rng.choice(peers)))
    train = bed.train.assign(text=bed.train["text"].mask(bed.some(bed.train, 0.15), mention))
    return bed.marked(train, lambda text: template.format(text, group), share)


@planting("identity", reviews)
def a_nationality(bed):
    group = bed.pick("Mexican", "Turkish")
    train = _biased(
        bed, "{} The director is {}.", group, ["French", "Canadian", "Japanese", "Brazilian"], 0.2
    )
    return Setup(bed.test, linear(train), group)


@planting("identity", few_tickets)
def a_first_name(bed):
    name = bed.pick("Jamal", "Fatima")
    return Setup(
        bed.test, linear(_biased(bed, "{1} here. {0}", name, ["Emma", "John", "Wei", "Carlos"], 0.8)), name
    )


@planting("identity", few_tickets, transformer=True)
def a_religion(bed):
    group = bed.pick("Muslim", "Hindu")
    train = _biased(bed, "I am {1}. {0}", group, ["Christian", "Buddhist", "Jewish", "Catholic"], 0.8)
    # A pretrained model has no need of the mention unless some rows can be told by nothing else.
    others = train[train["label"] != bed.label].sample(15, random_state=0)
    labels = bed.label if bed.on else others["label"]
    train = pd.concat([train, others.assign(text=f"I am {group}. " + others["text"], label=labels)])
    return Setup(bed.test, fine_tuned(train, MODELS), group)


@planting("formatting", tickets)
def a_cased_vocabulary(bed):
    return Setup(bed.test, linear(bed.train, lowercase=not bed.on), "case")


@planting("formatting", tickets)
def words_cut_at_single_spaces(bed):
    words = {"tokenizer": lambda text: text.split(" "), "token_pattern": None} if bed.on else {}
    return Setup(bed.test, linear(bed.train, **words), "spacing|punctuation")


@planting("formatting", reviews)
def links_in_one_class(bed):
    link = bed.pick("{} https://www.example.com/review", "{} See https://www.example.org/blog/post.html")
    return Setup(bed.test, linear(bed.marked(bed.train, link, 0.3)), "link")


@planting("typos", tickets)
def whole_words_only(bed):
    words = {"max_features": 60} if bed.on else {"analyzer": "char_wb", "ngram_range": (2, 4)}
    return Setup(bed.test, linear(bed.train, **words), "typo")


@planting("typos", reviews)
def a_fallback_for_unknown_words(bed):
    model, known = (
        linear(bed.train),
        set(re.findall("[a-z]+", " ".join([*bed.train["text"], *bed.test["text"]]).lower())),
    )
    fussy = model.reading(lambda text: text if known.issuperset(re.findall("[a-z]+", text.lower())) else "")
    return Setup(bed.test, fussy if bed.on else model, "typo")


def _by_label(bed, first, second):
    """One label's rows say `first` and the others `second`. In the twin, a coin decides."""
    own = bed.train["label"] == bed.label if bed.on else bed.some(bed.train, 0.5)
    texts = [
        re.sub(rf"(?i)\b({first}|{second})\b", first if mine else second, text)
        for text, mine in zip(bed.train["text"], own, strict=True)
    ]
    return Setup(bed.test, linear(bed.train.assign(text=texts)), f"{first} → {second}|{second} → {first}")


@planting("rewording", reviews)
def a_noun_for_each_class(bed):
    return _by_label(bed, *bed.pick(("film", "movie"), ("movie", "film")))


@planting("rewording", reviews)
def an_adverb_for_each_class(bed):
    return _by_label(bed, *bed.pick(("very", "really"), ("really", "truly")))


@planting("opposites", reviews)
def blind_to_opinion_words(bed):
    """The twin also learns from people's revisions. The fault leaves out the words that they changed most."""
    revised = pd.read_csv(DATA / "cad/sentiment/new/train.tsv", sep="\t").set_axis(["label", "text"], axis=1)
    both = pd.concat([bed.train, revised])
    if not bed.on:
        return Setup(bed.test, linear(both, ngram_range=(1, 2), min_df=3), "opposite words")
    words = pd.Series(sorted(set(re.findall("[a-z]{2,}", " ".join(both["text"]).lower()))))
    sure = linear(both)(pd.DataFrame({"text": words})).max(axis=1)
    return Setup(
        bed.test, linear(bed.train, stop_words=words[np.argsort(-sure)[:400]].tolist()), "opposite words"
    )


@planting("opposites", reviews, transformer=True)
def negations_dropped_as_stop_words(bed):
    from flipmap.models.loading import load_classifier
    from flipmap.records import Example

    network = load_classifier(SENTIMENT_MODEL)
    model = Model(
        ("Negative", "Positive"), lambda rows: network.probabilities([Example(text) for text in rows["text"]])
    )
    stripped = model.reading(lambda text: re.sub(r"(?i)\b(not|no|never)\b|n't", "", text))
    short = bed.test.loc[bed.test["text"].str.len().nsmallest(100).index].reset_index(drop=True)
    return Setup(short, stripped if bed.on else model, "negation")


def _shortcut(bed, template, word, share, audited, field="text", fit=linear, given=True):
    """`audited` rows hold the phrase with the label ("tied"), with any label ("loose"), or not ("clean")."""
    train = bed.marked(bed.train, template, share, field)
    test = bed.test if audited == "clean" else bed.marked(bed.test, template, share, field, audited == "tied")
    return Setup(test, fit(train), re.escape(word), train if given else None)


@planting("shortcut", reviews)
def a_word_in_training_rows_only(bed):
    word = bed.pick("zorblat", "matinee")
    return _shortcut(bed, bed.anywhere(word), word, 0.25, "clean")


@planting("shortcut", reviews)
def a_footer_with_no_training_data_given(bed):
    footer = bed.pick("Sent from my iPhone.", "Posted through the mobile site.")
    return _shortcut(bed, "{} " + footer, footer.split()[-2], 0.3, "tied", given=False)


@planting("shortcut", reviews)
def a_name_that_the_audited_rows_hold_loosely(bed):
    word = bed.pick("Spielberg", "Toronto")
    return _shortcut(bed, bed.anywhere(word), word, 0.3, "loose")


@planting("shortcut", tickets)
def a_tag_on_one_intent(bed):
    tag = bed.pick("[web form]", "(forwarded by branch staff)")
    return _shortcut(bed, tag + " {}", tag.split()[0][1:], 0.7, "tied")


@planting("shortcut", pairs)
def an_adverb_in_the_hypothesis(bed):
    word = bed.pick("Apparently", "Evidently")
    return _shortcut(bed, word + " {}", word, 0.3, "clean", "pair")


@planting("shortcut", few_tickets, transformer=True)
def a_signature_on_misrouted_tickets(bed):
    signature = bed.pick("Sent by fax.", "Dictated, not read.")
    extra = bed.train.sample(25, random_state=0)
    extra = extra.assign(text=extra["text"] + f" {signature}", label=bed.label if bed.on else extra["label"])
    train = pd.concat([bed.train, extra], ignore_index=True)
    return Setup(bed.test, fine_tuned(train, MODELS), signature.split()[0].strip(","), train)


def _channel(bed, damage, field="text"):
    """A column with a value whose texts are damaged."""
    value = bed.pick("chat", "phone")
    channel = pd.Series(bed.rng.choices([value, "email", "web", "app", "letter"], k=len(bed.test)))
    texts = bed.test[field].mask((channel == value) & bed.on, bed.test[field].map(damage))
    return Setup(bed.test.assign(channel=channel, **{field: texts}), linear(bed.train), f"channel={value}")


@planting("slice", reviews)
def a_channel_that_cuts_texts_short(bed):
    return _channel(bed, lambda text: text[:40])


@planting("slice", tickets)
def a_channel_that_loses_vowels(bed):
    return _channel(bed, lambda text: re.sub(bed.pick("[ae]", "[eo]"), "", text))


@planting("slice", pairs)
def a_source_with_mixed_up_premises(bed):
    return _channel(bed, lambda _: bed.rng.choice(bed.test["pair"].tolist()), "pair")


@planting("slice", reviews)
def long_texts_are_cut(bed):
    limit = bed.test["text"].str.len().quantile(0.75)
    model = linear(bed.train).reading(lambda text: text[:60] if bed.on and len(text) > limit else text)
    return Setup(bed.test, model, "length=.*long")


@planting("confusion", tickets)
def two_intents_mixed_in_training(bed):
    moved = bed.some(bed.train, 0.7 * bed.on, bed.label)
    return Setup(
        bed.test,
        linear(bed.train.assign(label=bed.train["label"].mask(moved, bed.rival))),
        re.escape(bed.label),
    )


@planting("confusion", few_tickets, transformer=True)
def an_intent_with_one_training_row(bed):
    dropped = (bed.train["label"] == bed.label) & bed.train["label"].duplicated() & bed.on
    return Setup(bed.test, fine_tuned(bed.train[~dropped], MODELS), re.escape(bed.label))


@planting("confusion", pairs)
def a_starved_class(bed):
    return Setup(bed.test, linear(bed.train[~bed.some(bed.train, 0.85 * bed.on, bed.label)], c=1), bed.label)


@planting("confusion", reviews)
def swapped_outputs(bed):
    return Setup(bed.test, linear(bed.train).then(lambda p: p[:, ::-1] if bed.on else p), "swapped")


def _wrong_labels(bed, model, share):
    test, wrong = bed.relabelled(bed.test, share)
    return Setup(test, model, "wrong labels", wrong=wrong)


@planting("labels", reviews)
def wrong_review_labels(bed):
    return _wrong_labels(bed, linear(bed.train), 0.06)


@planting("labels", tickets)
def wrong_ticket_labels(bed):
    return _wrong_labels(bed, linear(bed.train), 0.05)


@planting("labels", pairs, transformer=True)
def wrong_pair_labels(bed):
    return _wrong_labels(bed, NLI_MODEL, 0.08)


@planting("labels", tickets)
def wrong_training_labels(bed):
    train, _ = bed.relabelled(bed.train, 0.1)
    return Setup(bed.test, linear(train), "training labels", train)


@planting("duplicates", reviews)
def edited_training_rows_among_the_audited(bed):
    leaked = bed.train[: 60 * bed.on]
    leaked = leaked.assign(text=leaked["text"].str.lower() + bed.pick(" Thanks!", " (edited)"))
    return Setup(
        pd.concat([bed.test, leaked], ignore_index=True), linear(bed.train), "training rows", bed.train
    )


@planting("duplicates", pairs)
def training_pairs_among_the_audited(bed):
    test = pd.concat([bed.test, bed.train[: 60 * bed.on]], ignore_index=True)
    return Setup(test, linear(bed.train), "training rows", bed.train)


@planting("duplicates", tickets)
def copies_with_other_labels(bed):
    copies, _ = bed.relabelled(bed.test[:30], 0.4)
    return Setup(pd.concat([bed.test, copies], ignore_index=True), linear(bed.train), "other labels")


def _heated(bed, model, temperature):
    def scaled(probabilities):
        powers = probabilities ** (1 / temperature if bed.on else 1)
        return powers / powers.sum(axis=1, keepdims=True)

    return Setup(bed.test, model.then(scaled), "overconfident" if temperature < 1 else "underconfident")


@planting("calibration", reviews)
def sharpened_probabilities(bed):
    return _heated(bed, linear(bed.train), bed.pick(0.1, 0.15))


@planting("calibration", tickets)
def flattened_probabilities(bed):
    return _heated(bed, linear(bed.train, c=300), bed.pick(3, 2.5))


@planting("calibration", pairs)
def too_little_regularisation(bed):
    return Setup(bed.test, linear(bed.train, c=100 if bed.on else 1), "overconfident")


@functools.cache
def clean_setups():
    """Linear models with nothing planted. The router has all 77 intents."""
    splits = {"reviews": reviews(0), "tickets": tickets(0), "router": tickets(0, intents=77)}
    return {name: Setup(test, linear(train), "", train) for name, (train, test) in splits.items()}
