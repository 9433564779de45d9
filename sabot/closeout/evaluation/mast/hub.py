"""Finding a MAD file: on disk, or on the Hugging Face hub by name."""

from pathlib import Path

from sabot.errors import IncompleteError, UsageError, missing_extra

_PREFIX = "hub:"
_NAMES = {
    "full": "mcemri/MAD/MAD_full_dataset.json",
    "human": "mcemri/MAD/MAD_human_labelled_dataset.json",
}


def locate(name: str, revision: str | None = None) -> Path:
    """Only a name that starts with `hub:` is downloaded, so a mistyped path stays an error."""
    if not name.startswith(_PREFIX):
        if not Path(name).is_file():
            raise UsageError(f"{name} is not a file. Check the path, or use hub:full or hub:human.")
        return Path(name)
    wanted = name.removeprefix(_PREFIX)
    parts = _NAMES.get(wanted, wanted).split("/", 2)
    if len(parts) < 3 or not all(parts):
        raise UsageError(f"{name} names no file. Use hub:full, hub:human or hub:OWNER/REPO/FILE.")
    return _download(f"{parts[0]}/{parts[1]}", parts[2], revision)


def _download(repository: str, file: str, revision: str | None) -> Path:
    try:
        from huggingface_hub import hf_hub_download
    except ImportError as error:
        raise missing_extra("local", "Downloading from the hub") from error
    try:
        return Path(hf_hub_download(repository, file, repo_type="dataset", revision=revision))
    # The hub's client raises its own errors, its HTTP library's and the system's.
    except Exception as error:
        raise IncompleteError(
            f"Could not download {file} from the data set {repository} ({type(error).__name__}). "
            "Check the name and the network, or fetch the file yourself and give its path."
        ) from error
