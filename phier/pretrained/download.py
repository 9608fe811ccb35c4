"""Fetch a model's weights into the Hugging Face cache. The hub's own client starts a broken download all over again."""

from __future__ import annotations

import hashlib
import sys
import time
from pathlib import Path
from typing import Any

from filelock import FileLock
from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url
from huggingface_hub.file_download import http_get, repo_folder_name
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]
from tqdm import tqdm

REPORT_EVERY = 5.0  # seconds


class _Progress(tqdm):  # type: ignore[type-arg]
    """A bar on a terminal, and whole lines elsewhere: `ros2 launch` would show nothing of a bar until its end."""

    def __init__(self, *, desc: str, total: int, initial: int, **_: Any) -> None:
        self._reported, self._has_terminal = -REPORT_EVERY, sys.stderr.isatty()
        super().__init__(desc=desc, total=total, initial=initial, unit="B", unit_scale=True, leave=self._has_terminal)

    def display(self, *arguments: Any, **options: Any) -> None:
        if self._has_terminal:
            super().display(*arguments, **options)
        elif time.monotonic() - self._reported >= REPORT_EVERY:
            self._reported = time.monotonic()
            print(self, file=sys.stderr, flush=True)


def fetch_weights(name: str, commit: str, file: str) -> None:
    """Into the blob from which `snapshot_download` then links it. What an earlier try got is kept."""
    described = get_hf_file_metadata(url := hf_hub_url(name, file, revision=commit))
    blobs = Path(constants.HF_HUB_CACHE) / repo_folder_name(repo_id=name, repo_type="model") / "blobs"
    if not (described.etag and described.size and described.etag.isalnum() and len(described.etag) == 64):
        return  # only a large file is known by its SHA-256
    blob, part = blobs / described.etag, blobs / f"{described.etag}.part"
    blobs.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{part}.lock"):
        if blob.exists():
            return
        with part.open("a+b") as stream:
            if stream.tell() < described.size:
                sizes: dict[str, Any] = {"resume_size": stream.tell(), "expected_size": described.size}
                shown: dict[str, Any] = {"displayed_filename": name, "tqdm_class": _Progress}
                http_get(url, stream, headers=build_hf_headers(), **sizes, **shown)
        if digest_of([part]) != described.etag:
            part.unlink()
            raise OSError(f"{file} arrived damaged")
        part.replace(blob)


def digest_of(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            while chunk := stream.read(1 << 20):
                digest.update(chunk)
    return digest.hexdigest()
