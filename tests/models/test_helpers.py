import math

import pytest
import tiny_models
import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from flipmap.errors import ModelError
from flipmap.models.filler import Gap, load_filler
from flipmap.models.perplexity import load_language_model

TEXTS = ["The film was good.", "The film was not good at all.", "A film."]


def test_perplexity_and_surprise_equal_the_loss_of_transformers(tmp_path):
    folder = tiny_models.make(tmp_path, "gpt2", head="CausalLM", initializer_range=0.2)
    network, tokenizer = (
        AutoModelForCausalLM.from_pretrained(folder).eval(),
        AutoTokenizer.from_pretrained(folder),
    )
    sequences = [torch.tensor([[0, *tokenizer(text)["input_ids"]]]) for text in TEXTS]
    losses = [network(ids, labels=ids).loss.item() for ids in sequences]
    model = load_language_model(folder)
    *found, empty = model.perplexities([*TEXTS, ""])
    assert [math.log(value) for value in found] == pytest.approx(losses, abs=1e-4)
    assert math.isnan(empty)
    assert [sum(each) / len(each) for _, each in model.reader()(TEXTS)] == pytest.approx(losses, abs=1e-4)


@pytest.mark.parametrize("architecture", ["bert", "distilbert", "roberta"])
def test_the_filler_gives_whole_words_with_the_probabilities_of_transformers(tmp_path, architecture):
    folder = tiny_models.make(tmp_path, architecture, head="MaskedLM", initializer_range=0.2)
    network, tokenizer = (
        AutoModelForMaskedLM.from_pretrained(folder).eval(),
        AutoTokenizer.from_pretrained(folder),
    )
    inputs = tokenizer(" The film was<mask> today.", return_tensors="pt")
    expected = network(**inputs).logits[inputs["input_ids"] == tokenizer.mask_token_id][0].log_softmax(-1)
    fills = load_filler(folder).fill([Gap("The film was ", " today.", "good"), Gap("", "")], 5)[0]
    assert len(fills) == 5
    for fill in fills:
        token = tokenizer.convert_tokens_to_ids(f"Ġ{fill.word}")
        assert fill.log_probability == pytest.approx(expected[token].item(), abs=1e-4)


def test_the_filler_reads_each_token_given_the_others(tmp_path):
    folder = tiny_models.make(tmp_path, head="MaskedLM", initializer_range=0.2)
    (ids, losses), long = load_filler(folder).reader()(["The film was good.", "so " * 300])
    masked = torch.tensor([[0, ids[0], 4, *ids[2:], 2]])
    logits = AutoModelForMaskedLM.from_pretrained(folder).eval()(masked).logits
    assert losses[1] == pytest.approx(-logits[0, 2].log_softmax(-1)[ids[1]].item(), abs=1e-4)
    assert len(long[0]) == len(long[1]) > tiny_models.MAX_TOKENS


def test_a_classifier_is_no_filler(tiny_sentiment):
    with pytest.raises(ModelError, match="not a masked language model"):
        load_filler(tiny_sentiment)


def test_variants_read_over_several_calls_equal_each_read_alone_and_share_their_beginning(tmp_path):
    model = load_language_model(tiny_models.make(tmp_path, "gpt2", head="CausalLM", initializer_range=0.2))
    lead = "A man and a dog are in the park. "
    calls = [TEXTS[:2], ["The film was bad.", TEXTS[0]], ["A dog.", ""], ["The film was not so good."]]
    alone = [model.reader()([lead + text])[0] for texts in calls for text in texts]
    computed = []
    model.network.register_forward_pre_hook(lambda _, inputs: computed.append(inputs[0].shape[1]))
    read = model.reader()
    together = [each for texts in calls for each in read([lead + text for text in texts])]
    for (ids, losses), (expected_ids, expected) in zip(together, alone, strict=True):
        assert ids == expected_ids
        assert losses == pytest.approx(expected, abs=1e-4)
    assert max(computed[1:]) < len(model.tokenizer(lead)["input_ids"]) < computed[0]
