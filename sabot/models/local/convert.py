"""Convert a checkpoint (BF16 safetensors) to GGUF with nothing heavier than numpy.

Only the architectures of the catalogue are known: Llama, SmolLM3, Granite and Granite MoE.
"""

from __future__ import annotations

import json
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Config = dict[str, Any]
Bf16 = NDArray[np.uint16]
Quantisation = gguf.GGMLQuantizationType

_ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "smollm3": gguf.MODEL_ARCH.SMOLLM3,
    "granite": gguf.MODEL_ARCH.GRANITE,
    "granitemoe": gguf.MODEL_ARCH.GRANITE_MOE,
}
# Small enough that the quantiser's temporaries stay in the processor's cache.
_ROWS_AT_ONCE = 64


def convert(
    checkpoint: Path,
    target: Path,
    *,
    quantisation: str,
    pre_tokenizer: str,
    advance: Callable[[int], None] = lambda _: None,
) -> None:
    """Write `target`, telling `advance` how many bytes of the checkpoint each step consumed."""
    config: Config = json.loads((checkpoint / "config.json").read_bytes())
    architecture = _ARCHITECTURES[config["model_type"]]
    default = gguf.GGMLQuantizationType[quantisation]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    try:
        _add_shape(writer, config)
        _add_tokenizer(writer, checkpoint, config["vocab_size"], pre_tokenizer)
        for stored_name, stored in read_tensors(checkpoint):
            for source_name, weights in rearrange(stored_name, stored, config):
                name = names.get_name(source_name, try_suffixes=(".weight",))
                if name is None:
                    raise ValueError(f"tensor {source_name} has no place in a GGUF file")
                kind = storage_type(name, weights.ndim, default)
                writer.add_tensor(name, quantise(weights, kind), raw_dtype=kind)
            advance(stored.nbytes)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def read_tensors(checkpoint: Path) -> Iterator[tuple[str, Bf16]]:
    """Map each tensor from disk. numpy has no BF16, so the values are raw bit patterns."""
    for shard in sorted(checkpoint.glob("*.safetensors")):
        with shard.open("rb") as file:
            (header_size,) = struct.unpack("<Q", file.read(8))
            header = json.loads(file.read(header_size))
        header.pop("__metadata__", None)
        for name, entry in sorted(header.items()):
            if entry["dtype"] != "BF16":
                raise ValueError(f"tensor {name} is {entry['dtype']}, not BF16")
            offset = 8 + header_size + entry["data_offsets"][0]
            yield name, np.asarray(np.memmap(shard, "<u2", "r", offset, tuple(entry["shape"])))


def rearrange(name: str, weights: Bf16, config: Config) -> list[tuple[str, Bf16]]:
    """Lay one stored tensor out as llama.cpp expects it."""
    if name.endswith("q_proj.weight"):
        return [(name, _interleave_halves(weights, config["num_attention_heads"]))]
    if name.endswith("k_proj.weight"):
        return [(name, _interleave_halves(weights, config["num_key_value_heads"]))]
    if name.endswith("block_sparse_moe.input_linear.weight"):
        gate, up = np.split(weights, 2, axis=1)
        layer = name.removesuffix("block_sparse_moe.input_linear.weight")
        return [
            (f"{layer}mlp.experts.gate_proj.weight", gate),
            (f"{layer}mlp.experts.up_proj.weight", up),
        ]
    return [(name, weights)]


def _interleave_halves(weights: Bf16, heads: int) -> Bf16:
    # The checkpoint's RoPE rotates row i with row i + half; llama.cpp rotates neighbours.
    return weights.reshape(heads, 2, -1, weights.shape[-1]).swapaxes(1, 2).reshape(weights.shape)


def storage_type(name: str, dimensions: int, default: Quantisation) -> Quantisation:
    """Keep more precision where it is cheap and errors hurt most."""
    if dimensions == 1 or name.endswith("ffn_gate_inp.weight"):
        return Quantisation.F32
    if name in ("token_embd.weight", "output.weight"):
        return Quantisation.Q8_0
    return default


def quantise(weights: Bf16, kind: Quantisation) -> NDArray[Any]:
    rows = weights.reshape(-1, weights.shape[-1])
    blocks = [
        gguf.quants.quantize(_widen(rows[start : start + _ROWS_AT_ONCE]), kind)
        for start in range(0, len(rows), _ROWS_AT_ONCE)
    ]
    return np.concatenate(blocks).reshape(*weights.shape[:-1], -1)


def _widen(weights: Bf16) -> NDArray[np.float32]:
    return (weights.astype(np.uint32) << 16).view(np.float32)


def _add_shape(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_vocab_size(config["vocab_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    granite_only: dict[str, Callable[[Any], None]] = {
        "attention_multiplier": writer.add_attention_scale,
        "embedding_multiplier": writer.add_embedding_scale,
        "residual_multiplier": writer.add_residual_scale,
        "logits_scaling": writer.add_logit_scale,
        "num_local_experts": writer.add_expert_count,
        "num_experts_per_tok": writer.add_expert_used_count,
    }
    for key, add in granite_only.items():
        if key in config:
            add(config[key])


def _add_tokenizer(
    writer: gguf.GGUFWriter, checkpoint: Path, size: int, pre_tokenizer: str
) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    tokens = [f"[PAD{index}]" for index in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index], kinds[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    special = gguf.SpecialVocab(checkpoint, load_merges=True)
    special.add_special_token = {"bos": False}
    special.chat_template = None
    special.add_to_gguf(writer, quiet=True)
