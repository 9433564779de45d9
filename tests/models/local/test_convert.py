import json
import struct
from dataclasses import replace

import gguf
import huggingface_hub
import numpy as np
import pytest

from sabot.errors import IncompleteError, UsageError
from sabot.models.local import PIPELINE, from_file
from sabot.models.local.convert import rearrange
from sabot.models.local.weights import fetch

CONFIG = {
    "model_type": "granitemoe",
    "vocab_size": 5,
    "num_hidden_layers": 1,
    "max_position_embeddings": 128,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "rope_theta": 10000,
    "rms_norm_eps": 1e-5,
    "logits_scaling": 6.0,
    "num_local_experts": 2,
}
SHAPES = {
    "model.embed_tokens.weight": (5, 32),
    "model.norm.weight": (32,),
    "model.layers.0.self_attn.v_proj.weight": (70, 32),
    "model.layers.0.block_sparse_moe.router.layer.weight": (2, 32),
    "model.layers.0.block_sparse_moe.input_linear.weight": (2, 64, 32),
}
TOKENIZER = {
    "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]},
    "added_tokens": [{"id": 3, "content": "<end>", "special": True}],
}


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    """A tiny download in the hub's layout. Returns its tensors' true values."""
    folder = tmp_path / "download"
    folder.mkdir()
    random, header, body, values = np.random.default_rng(0), {}, b"", {}
    for name, shape in SHAPES.items():
        values[name] = (random.integers(-64, 64, shape) / 64).astype("<f4")
        data = (values[name].view("<u4") >> 16).astype("<u2").tobytes()
        offsets = [len(body), len(body) + len(data)]
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
        body += data
    encoded = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(encoded)) + encoded + body)
    (folder / "config.json").write_text(json.dumps(CONFIG))
    (folder / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    monkeypatch.setenv("SABOT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: str(folder))
    return values


def test_conversion_keeps_values_within_each_types_precision(checkpoint):
    tensors = {tensor.name: tensor for tensor in gguf.GGUFReader(fetch(PIPELINE)).tensors}
    embedding, norm, value, router, experts = checkpoint.values()
    expected = {
        "token_embd.weight": ("Q8_0", embedding, 0.005),
        "output_norm.weight": ("F32", norm, 0),
        "blk.0.attn_v.weight": ("Q4_0", value, 0.125),
        "blk.0.ffn_gate_inp.weight": ("F32", router, 0),
        "blk.0.ffn_gate_exps.weight": ("Q4_0", experts[:, :32], 0.125),
        "blk.0.ffn_up_exps.weight": ("Q4_0", experts[:, 32:], 0.125),
    }
    assert set(tensors) == set(expected)
    for name, (kind, values, tolerance) in expected.items():
        assert tensors[name].tensor_type.name == kind
        restored = gguf.quants.dequantize(tensors[name].data, tensors[name].tensor_type)
        np.testing.assert_allclose(restored, values, atol=tolerance, rtol=0)


def test_conversion_keeps_the_tokenizer_and_granites_scales(checkpoint):
    fields = {k: field.contents() for k, field in gguf.GGUFReader(fetch(PIPELINE)).fields.items()}
    assert fields["tokenizer.ggml.tokens"] == ["a", "b", "ab", "<end>", "[PAD4]"]
    assert fields["tokenizer.ggml.token_type"] == [1, 1, 1, 3, 5]
    assert fields["tokenizer.ggml.merges"] == ["a b"]
    assert fields["tokenizer.ggml.add_bos_token"] is False
    assert fields["granitemoe.logit_scale"] == 6.0


@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("q_proj.weight", [0, 2, 1, 3, 4, 6, 5, 7]),
        ("k_proj.weight", [0, 4, 1, 5, 2, 6, 3, 7]),
        ("v_proj.weight", [0, 1, 2, 3, 4, 5, 6, 7]),
    ],
)
def test_rotated_rows_are_interleaved_within_each_head(name, order):
    config = {"num_attention_heads": 2, "num_key_value_heads": 1}
    [(_, rows)] = rearrange(name, np.arange(8).reshape(8, 1), config)
    assert rows.ravel().tolist() == order


def test_a_model_is_converted_once_and_progress_stays_off_stdout(checkpoint, monkeypatch, capsys):
    assert not PIPELINE.is_cached()
    path = fetch(PIPELINE)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", None)
    assert PIPELINE.is_cached()
    assert fetch(PIPELINE) == path
    output = capsys.readouterr()
    assert (output.out, output.err.count("Downloading")) == ("", 1)


def test_a_damaged_download_leaves_no_model_behind(checkpoint, tmp_path):
    shard = tmp_path / "download/model.safetensors"
    shard.write_bytes(shard.read_bytes()[:-100])
    with pytest.raises(IncompleteError, match="incomplete or damaged"):
        fetch(PIPELINE)
    assert {path.suffix for path in PIPELINE.path.parent.iterdir()} <= {".lock"}


def test_a_failed_download_names_the_model_and_a_remedy(checkpoint, monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError("no route\nsecond line")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", refuse)
    with pytest.raises(IncompleteError, match=r"granite-3.3-2b-instruct \(5.1 GB\): no route. Che"):
        fetch(PIPELINE)


def test_a_cache_that_cannot_be_written_is_named(checkpoint, tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(IncompleteError, match="SABOT_CACHE"):
        fetch(PIPELINE)


def test_a_files_name_follows_its_content_and_not_its_folder(tmp_path):
    models = []
    for folder, content in (("a", b"GGUF1"), ("b", b"GGUF1"), ("c", b"GGUF2")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "My Model,v=2.gguf").write_bytes(content)
        models.append(from_file(tmp_path / folder / "My Model,v=2.gguf"))
    assert models[0] == replace(models[1], source=models[0].source)
    assert models[0].name != models[2].name
    assert models[0].name[:-12] == "my-model-v-2-"


@pytest.mark.parametrize(
    ("name", "message"), [("absent", "Cannot read"), (".", "Cannot read"), ("text", "not a GGUF")]
)
def test_a_file_that_is_no_model_is_refused(tmp_path, name, message):
    (tmp_path / "text").write_text("version https://git-lfs")
    with pytest.raises(UsageError, match=message):
        from_file(tmp_path / name)
