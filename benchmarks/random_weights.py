"""Fill a Hugging Face cache that has only configurations and tokenizers with random weights.

This is for timing on a computer that cannot get the real ones. Its answers mean nothing, so use a folder of its own.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import torch
import transformers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="the folder that HF_HUB_CACHE will name")
    for file in sorted(parser.parse_args().cache.glob("models--*/snapshots/*/config.json")):
        if not any(file.parent.glob("*.safetensors")):
            torch.manual_seed(0)
            config = transformers.AutoConfig.from_pretrained(file.parent)
            getattr(transformers, config.architectures[0])(config).save_pretrained(file.parent)
            print(f"filled {file.parent}")


if __name__ == "__main__":
    main()
