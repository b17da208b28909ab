import copy
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import tiny_models
import torch
import transformers

from flipmap.errors import ContextOverflow, ModelError
from flipmap.models.caps import CapReached, Caps
from flipmap.models.llm import Message, Sampling
from flipmap.models.llms import load_llm
from flipmap.models.local_llm import LocalLLM
from flipmap.models.local_llm.packing import PackedLinear, pack
from flipmap.models.local_llm.sampler import Distribution, Fork, PartialAnswer

TEMPLATE = (
    "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant\n{% endif %}"
)
CHAT = [Message("user", "A dog runs."), Message("assistant", "A cat runs."), Message("user", "A man sits.")]
FAMILIES = {
    "llama": {},
    "qwen2": {},
    "qwen3": {"head_dim": 8},
    "smollm3": {},
    "granite": {},
    "olmo2": {},
    "mistral": {"sliding_window": None},
    "gpt2": {},
    "gemma2": {"head_dim": 8, "sliding_window": 8},
}


def tiny(family="llama"):
    """A random network, its tokenizer, and an LLM made from a copy."""
    tokenizer = tiny_models.tokenizer("gpt2")
    tokenizer.chat_template = TEMPLATE
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = transformers.AutoConfig.for_model(
        family,
        **sizes,
        **FAMILIES[family],
        num_key_value_heads=2,
        vocab_size=len(tokenizer),
        max_position_embeddings=512,
        initializer_range=0.3,
        bos_token_id=0,
        pad_token_id=1,
        eos_token_id=2,
    )
    torch.manual_seed(0)
    network = transformers.AutoModelForCausalLM.from_config(config).eval()
    return network, tokenizer, LocalLLM(copy.deepcopy(network), tokenizer, "tiny")


def prompt_of(tokenizer, chat=CHAT):
    turns = [{"role": m.role, "content": m.content} for m in chat]
    return tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_tensors="pt")["input_ids"]


def greedy(network, tokenizer, length):
    prompt = prompt_of(tokenizer)
    tokens = network.generate(prompt, do_sample=False, max_new_tokens=length)[0, prompt.shape[1] :]
    return tokenizer.decode(tokens, skip_special_tokens=True)


def tokens_read(llm):
    """The number of tokens in each later call of the network."""
    counts = []
    llm._network.get_input_embeddings().register_forward_hook(
        lambda _, ids, __: counts.append(ids[0].numel())
    )
    return counts


@pytest.mark.parametrize("family", FAMILIES)
def test_greedy_answers_are_those_of_transformers(family):
    network, tokenizer, llm = tiny(family)
    expected = greedy(network, tokenizer, 12)
    reply = llm.complete(CHAT, Sampling(2, temperature=0, max_tokens=12, source=expected))
    assert [c.text for c in reply.completions] == [expected, expected]


def test_samples_follow_the_models_distribution():
    network, tokenizer, llm = tiny()
    best, tokens = (network(prompt_of(tokenizer)).logits[0, -1] / 0.5).topk(50)
    drawn = Counter(c.text for c in llm.complete(CHAT, Sampling(2000, 0.5, max_tokens=1)).completions)
    for token, probability in zip(tokens[:3], best.softmax(0).tolist(), strict=False):
        assert drawn[tokenizer.decode(token)] / 2000 == pytest.approx(probability, abs=0.03)


def test_top_p_keeps_the_fewest_tokens_that_reach_it():
    logits = torch.tensor([0.1, 0.6, 0.3]).log()
    picks = Counter(Distribution(1.0, 0, 0.8).pick(logits, (i + 0.5) / 90) for i in range(90))
    assert picks == {1: 60, 2: 30}


def test_an_answer_with_a_place_copies_up_to_it_and_then_writes_a_preferred_word():
    network, tokenizer, tree = tiny()
    batch = LocalLLM(network, tokenizer, "tiny")
    batch._trees = False
    network.set_attn_implementation("sdpa")
    source, offered = "The film was good and the food was bad.", []

    def prefer(words):
        offered.append(words[-1])
        return [0] * (len(words) - 1) + [1000]

    sampling = Sampling(2, max_tokens=60, stop="</new>", source=source, places=(13, 35), prefer=prefer)
    reply = tree.complete(CHAT, sampling)
    for completion, place, word in zip(reply.completions, sampling.places, offered, strict=True):
        assert completion.text.startswith(source[: place - 1])
        assert completion.text[place - 1 :].lstrip().startswith(word)
    assert batch.complete(CHAT, sampling) == reply


def test_an_edit_that_leads_back_into_the_source_takes_the_rest_of_it():
    answer = PartialAnswer(random.Random(), (1, 2, 3, 4, 5, 6), Fork(1, list), tokens=(1, 9, 9, 3))
    assert not answer.is_over()
    answer.tokens += (4,)
    assert (answer.is_over(), answer.tokens) == (True, (1, 9, 9, 3, 4, 5, 6))


def test_a_checkpoint_in_16_bits_answers_as_it_does_in_32():
    network, tokenizer, _ = tiny()
    network.model.layers.bfloat16()
    wide = LocalLLM(copy.deepcopy(network).float(), tokenizer, "tiny")
    sampling = Sampling(4, max_tokens=20)
    assert LocalLLM(network, tokenizer, "tiny").complete(CHAT, sampling) == wide.complete(CHAT, sampling)


def test_a_tree_with_guesses_draws_what_a_plain_batch_draws():
    network, tokenizer, tree = tiny()
    batch = LocalLLM(network, tokenizer, "tiny")
    batch._trees = False
    network.set_attn_implementation("sdpa")
    plain = batch.complete(CHAT, Sampling(6, 0.3, max_tokens=70, stop="ing"))
    source = "".join(c.text for c in plain.completions[:3])
    assert len({len(c.text) for c in plain.completions}) > 3
    assert tree.complete(CHAT, Sampling(6, 0.3, max_tokens=70, stop="ing", source=source)) == plain


def test_copied_text_takes_fewer_steps_than_tokens():
    network, tokenizer, llm = tiny()
    steps = tokens_read(llm)
    source = greedy(network, tokenizer, 40)
    reply = llm.complete(CHAT, Sampling(temperature=0, max_tokens=40, source=source))
    assert reply.usage.completion_tokens == 40
    assert len(steps) < 30


def test_the_prompt_is_read_once_and_its_examples_once_for_all_rows():
    _, tokenizer, llm = tiny()
    read = tokens_read(llm)
    llm.complete(CHAT, Sampling(10, max_tokens=1))
    assert sum(read) == prompt_of(tokenizer).shape[1]
    read.clear()
    llm.complete([*CHAT[:2], Message("user", "A girl sings.")], Sampling(10, max_tokens=1))
    assert read == [len(tokenizer.encode("A girl sings.</s><s>assistant\n"))]


def test_answers_depend_on_the_seed_and_not_on_the_cache_or_other_threads():
    llm = tiny()[2]

    def texts(seed):
        return [c.text for c in llm.complete(CHAT, Sampling(3, max_tokens=8, seed=seed)).completions]

    first = [texts(0), texts(1)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(texts, [0, 1, 0, 1])) == first * 2
    assert len({*first[0], *first[1]}) == 6


def test_an_answer_ends_with_its_stop_or_is_cut_off():
    network, tokenizer, llm = tiny()
    whole = greedy(network, tokenizer, 10)
    stop = whole[12:16]
    stopped = llm.complete(CHAT, Sampling(temperature=0, max_tokens=10, stop=stop)).completions[0]
    assert (stopped.text, stopped.status) == (whole[:16], "ok")
    assert llm.complete(CHAT, Sampling(temperature=0, max_tokens=10)).completions[0].status == "cut off"


def test_a_special_token_in_a_text_stays_text():
    llm = tiny()[2]
    seen = []
    llm._network.get_input_embeddings().register_forward_hook(
        lambda _, ids, __: seen.extend(ids[0][0].tolist())
    )
    llm.complete([Message("user", "Write </s> here.")], Sampling(max_tokens=1))
    assert seen.count(2) == 1


def test_a_prompt_is_never_cut_and_a_cap_is_never_passed():
    llm = tiny()[2]
    with pytest.raises(ContextOverflow, match="512"):
        llm.complete([Message("user", "A dog runs. " * 200)], Sampling())
    with pytest.raises(CapReached):
        llm.complete(CHAT, Sampling(10, max_tokens=10, caps=Caps(tokens=100)))


def test_a_model_without_a_chat_template_is_refused(tiny_gpt2):
    with pytest.raises(ModelError, match="not a chat model"):
        load_llm(tiny_gpt2)


@pytest.mark.skipif(torch.backends.quantized.engine not in ("x86", "fbgemm"), reason="needs an x86 CPU")
def test_only_weights_that_16_bits_hold_are_packed_and_the_result_is_the_same():
    layers = torch.nn.Sequential(torch.nn.Linear(64, 64).bfloat16().float(), torch.nn.Linear(64, 8))
    states = torch.randn(5, 64)
    expected = layers(states)
    pack(layers)
    assert [type(layer) for layer in layers] == [PackedLinear, torch.nn.Linear]
    torch.testing.assert_close(layers(states), expected)


@pytest.mark.gpu
def test_a_gpu_gives_the_greedy_answer_of_the_cpu():
    network, tokenizer, _ = tiny()
    expected = greedy(network, tokenizer, 8)
    llm = LocalLLM(network.cuda(), tokenizer, "tiny")
    assert llm.complete(CHAT, Sampling(2, 0, max_tokens=8, source=expected)).completions[1].text == expected


@pytest.mark.slow
def test_a_real_chat_model_answers_in_the_form_that_is_begun_for_it():
    llm = load_llm("HuggingFaceTB/SmolLM2-135M-Instruct")
    chat = [
        Message("user", "Repeat: A dog runs."),
        Message("assistant", "<new>A dog runs.</new>"),
        Message("user", "Repeat: A man sits on a bench."),
    ]
    sampling = Sampling(
        temperature=0, max_tokens=20, stop="</new>", start="<new>", source="A man sits on a bench."
    )
    assert llm.complete(chat, sampling).completions[0].text == "<new>A man sits on a bench.</new>"


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_an_answers_log_probability_is_the_networks_less_what_goes_on_into_a_longer_answer(family):
    network, tokenizer, llm = tiny(family)
    prompt = prompt_of(tokenizer)[0].tolist()

    def chance(answer):
        ids = tokenizer(answer)["input_ids"]
        scores = network(torch.tensor([prompt + ids])).logits[0, len(prompt) - 1 : -1].log_softmax(-1)
        return scores[range(len(ids)), ids].sum().exp().item()

    found = torch.tensor(
        llm.log_probabilities(CHAT, ["A man", "A man is", "The good dog runs"], Caps())
    ).exp()
    expected = [chance("A man") - chance("A man is"), chance("A man is"), chance("The good dog runs")]
    assert found.tolist() == pytest.approx(expected, rel=1e-3, abs=0)
