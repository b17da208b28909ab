import pytest
import tiny_models
import torch
import transformers

from flipmap.models.perplexity import LanguageModel

_LLAMA = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 16,
}
DECODERS = {
    "gpt2": {"n_embd": 32, "n_layer": 1, "n_head": 2},
    "llama": _LLAMA,
    "bloom": {"hidden_size": 32, "n_layer": 1, "n_head": 2},
    "mpt": {"d_model": 32, "n_layers": 1, "n_heads": 2},
    "mamba": {"hidden_size": 32, "num_hidden_layers": 1},
    "lfm2": _LLAMA | {"layer_types": ["conv", "full_attention"]},
    "mistral": _LLAMA | {"sliding_window": 6},
}


@pytest.mark.parametrize("architecture", DECODERS)
def test_each_decoder_gives_the_losses_of_its_plain_forward_pass(tmp_path, architecture):
    words = tiny_models.tokenizer("gpt2")
    settings = DECODERS[architecture] | {"vocab_size": len(words), "initializer_range": 0.3}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(architecture, bos_token_id=0, eos_token_id=2, **settings)
    network = transformers.AutoModelForCausalLM.from_config(config).eval()
    network.save_pretrained(tmp_path)
    words.save_pretrained(tmp_path)

    model = LanguageModel(str(tmp_path))
    read, start = model.reader(), "The food at this little place was "
    for texts in ([start + "very good today.", start + "bad."], [start + "very bad today."]):
        for ids, losses in read(texts):
            logits = network(torch.tensor([[0, *ids]]), use_cache=False).logits[0, :-1]
            expected = torch.nn.functional.cross_entropy(logits, torch.tensor(ids), reduction="none")
            assert losses == pytest.approx(expected.tolist(), abs=1e-3)
    assert model._reads_trees == (architecture in ("gpt2", "llama"))
