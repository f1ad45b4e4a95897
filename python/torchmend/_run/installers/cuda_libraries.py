"""Has a lent torch load its own CUDA libraries, and not those of the build's torch.

On import torch looks for them with `glob`, below each folder of `sys.path`, and loads the first.
Another torch's NCCL or cuDNN has the same file name, and may lack symbols that this one needs.
"""

from __future__ import annotations

import glob
import os
import sys
from collections.abc import Sequence
from typing import Any

from ..._api.frames import caller, module_of
from ..._hooks.patcher import Patcher


def take_from(folders: Sequence[str]) -> None:
    def search(original: Any, *args: Any, **named: Any) -> Any:
        if args and module_of(caller()) == "torch":
            # One folder of the path may lie in another.
            for folder in sorted(filter(None, map(str, sys.path)), key=len, reverse=True):
                below = str(args[0]).removeprefix(os.path.join(folder, ""))
                if below != str(args[0]):
                    patterns = (os.path.join(glob.escape(each), below) for each in folders)
                    return [file for each in patterns for file in original(each, **named)]
        return original(*args, **named)

    Patcher(glob).wrap("glob", search)
