"""Describing the machine, on which the answers of an in-process model depend.

Other vector instructions or another number of threads round sums differently, which can change a
close choice between two tokens, and then changes it in every repeat.
"""

import os
import platform


def this_machine() -> str:
    import numpy as np

    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    newest = [*extensions.get("baseline", ()), *extensions.get("found", ())][-1:]
    return " ".join([platform.machine(), *newest, f"with {os.cpu_count()} cores"])
