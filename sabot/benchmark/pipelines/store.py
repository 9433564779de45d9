"""Where a run's answer is really written."""

import hashlib


class Store:
    """Records by idempotency key. One store serves one run."""

    def __init__(self) -> None:
        self._records: dict[str, str] = {}

    def write(self, content: str, key: str) -> str:
        """Save `content` unless this key has been used, and return the record's receipt."""
        saved = self._records.setdefault(key, content)
        digest = hashlib.sha256(f"{key}\n{saved}".encode(errors="replace")).hexdigest()
        return f"Saved as record {digest[:8]}."

    def read(self, key: str) -> str | None:
        return self._records.get(key)
