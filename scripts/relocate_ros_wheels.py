"""Point the ROS wheels' CMake files at this environment's Python and NumPy headers, not their build container's."""

import re
import sys
import sysconfig
from pathlib import Path

import numpy as np

HEADERS = {
    r"/opt/python/[^;\"]*/numpy/_?core/include": np.get_include(),
    r"/opt/python/[^;\"]*/include/python[\d.]+": sysconfig.get_path("include"),
}

for file in Path(sys.prefix).glob("share/*/cmake/*.cmake"):
    text = original = file.read_text()
    for pattern, folder in HEADERS.items():
        text = re.sub(pattern, folder, text)
    if text != original:
        file.write_text(text)
