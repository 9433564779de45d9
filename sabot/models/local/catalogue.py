"""The local models that Sabot knows, and any GGUF file that a user brings."""

from __future__ import annotations

import hashlib
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_cache_path

from sabot.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """Where a model's weights are published, and how they become a GGUF file."""

    repository: str
    revision: str
    quantisation: str
    pre_tokenizer: str


@dataclass(frozen=True, kw_only=True)
class LocalModel:
    """A model that can be served on this machine."""

    name: str
    """The served name. It is part of every recorded call, so it never holds a path."""
    lineage: str | None
    """The family that trained it, if known. A judge must not share one with the pipeline."""
    download_bytes: int
    source: Checkpoint | Path
    template: str | None = field(default=None, repr=False)
    """The source of our own chat template. Without it, the file's own is used."""

    @property
    def path(self) -> Path:
        """Where the GGUF file is, or will be once converted."""
        if isinstance(self.source, Path):
            return self.source
        cache = os.environ.get("SABOT_CACHE")
        root = Path(cache).expanduser() if cache else user_cache_path("sabot")
        return root / "models" / f"{self.name}-{self.source.revision[:8]}.gguf"

    def is_cached(self) -> bool:
        """Whether it can be served without a download or a conversion."""
        return self.path.is_file()


def _template(name: str, **settings: str | bool) -> str:
    # Set in the source, because llama.cpp studies a template without a request's variables.
    preamble = "".join(f"{{%- set {k} = {json.dumps(v)} -%}}" for k, v in settings.items())
    file = Path(__file__).with_name("templates") / f"{name}.jinja"
    return preamble + file.read_text(encoding="utf-8")


PIPELINE = LocalModel(
    name="granite-3.3-2b-instruct-q4_0",
    lineage="granite",
    download_bytes=5_071_000_000,
    template=_template("granite", tools_role="available_tools", call_marker="<|tool_call|>"),
    source=Checkpoint(
        repository="ibm-granite/granite-3.3-2b-instruct",
        revision="707f574c62054322f6b5b04b6d075f0a8f05e0f0",
        quantisation="Q4_0",
        pre_tokenizer="refact",
    ),
)
DOWNGRADE = LocalModel(
    name="granite-3.1-1b-a400m-instruct-q4_0",
    lineage="granite",
    download_bytes=2_673_000_000,
    template=_template("granite", tools_role="tools", call_marker="<tool_call>"),
    source=Checkpoint(
        repository="ibm-granite/granite-3.1-1b-a400m-instruct",
        revision="0da7a48b0276d500ce5922fd2b33944091fc6c09",
        quantisation="Q4_0",
        pre_tokenizer="refact",
    ),
)
JUDGE = LocalModel(
    name="smollm3-3b-q4_0",
    lineage="smollm",
    download_bytes=6_168_000_000,
    template=_template("chatml", empty_thought=True),
    source=Checkpoint(
        repository="HuggingFaceTB/SmolLM3-3B",
        revision="fcdab600285a1a9288ed2b08a38e2499bb9cca79",
        quantisation="Q4_0",
        pre_tokenizer="smaug-bpe",
    ),
)
PLUMBING = LocalModel(
    name="smollm2-135m-instruct-q8_0",
    lineage="smollm",
    download_bytes=272_000_000,
    template=_template("chatml", empty_thought=False),
    source=Checkpoint(
        repository="HuggingFaceTB/SmolLM2-135M-Instruct",
        revision="12fd25f77366fa6b3b4b768ec3050bf629380bac",
        quantisation="Q8_0",
        pre_tokenizer="smollm",
    ),
)
ROLES = {"pipeline": PIPELINE, "downgrade": DOWNGRADE, "judge": JUDGE, "plumbing": PLUMBING}


def from_file(path: str | os.PathLike[str]) -> LocalModel:
    """Describe a GGUF file. Its name holds a hash, so other weights never replay its calls."""
    file = Path(path).expanduser().absolute()
    try:
        with file.open("rb") as stream:
            if stream.read(4) != b"GGUF":
                raise UsageError(
                    f"{path} is not a GGUF file. Name a model in llama.cpp's GGUF format, "
                    "or use plain 'local'."
                )
            stream.seek(0)
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise UsageError(
            f"Cannot read the model file {path}: {error.strerror}. "
            "Check the path, or use plain 'local'."
        ) from error
    stem = re.sub(r"[^a-z0-9._]+", "-", file.stem.lower()).strip("-.") or "model"
    return LocalModel(name=f"{stem}-{digest[:12]}", lineage=None, download_bytes=0, source=file)
