"""The files under `adapters/`: each framework's pinned versions, and its signals' meanings."""

from dataclasses import dataclass
from functools import cache

from sabot.errors import unknown_name
from sabot.scoring.inputs import ADAPTER_FORMAT
from sabot.standard import standard_dir
from sabot.trace import ActMapping
from sabot.trace.fields import Json, read_versioned, required


@dataclass(frozen=True, kw_only=True)
class Adapter:
    framework: str
    pins: dict[str, str]
    """The version of each package that the adapter was tested with."""
    native: ActMapping
    """The framework's own signals, which count in any pipeline."""
    configs: dict[str, ActMapping]
    """What the named checks of each reference pipeline add."""

    def mapping(self, config: str) -> ActMapping:
        return self.configs[config] + self.native


@cache
def load_adapter(framework: str) -> Adapter:
    files = {path.stem: path for path in sorted(standard_dir("adapters").glob("*.json"))}
    if framework not in files:
        raise unknown_name("framework", framework, files)
    return read_versioned(files[framework], ADAPTER_FORMAT, _decode)


def _decode(data: Json) -> Adapter:
    configs = required(data, "configs", dict)
    return Adapter(
        framework=required(data, "framework", str),
        pins=required(data, "pins", dict),
        native=ActMapping.from_json(required(data, "native", dict)),
        configs={name: ActMapping.from_json(mapping) for name, mapping in configs.items()},
    )
