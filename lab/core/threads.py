"""How many cores this process may use, and how its threads wait for each other."""

import os
import time


def cores() -> int:
    """By affinity and container limit. The import takes a tenth of a second, so queries avoid it."""
    from joblib import cpu_count

    return cpu_count()


def limit_spinning() -> None:
    """Between two operations OpenMP's threads spin, which stalls training if another program has one of their cores.

    Not spinning at all is far slower on an idle machine, so that is for one that is busy now. The settings are read
    when torch is imported, and change no result.
    """
    if "OMP_WAIT_POLICY" not in os.environ and "GOMP_SPINCOUNT" not in os.environ:
        os.environ["GOMP_SPINCOUNT"] = "0" if all(_is_crowded(pause) for pause in (0, 0.002, 0.005)) else "2000"
        os.environ.setdefault("KMP_BLOCKTIME", "1")


def _is_crowded(pause: float) -> bool:
    """Whether other programs are running on more processors than torch leaves free. Only Linux says."""
    time.sleep(pause)
    try:
        running = int(_read("/proc/loadavg").split()[3].partition("/")[0])
        ours = sum(") R " in _read(f"/proc/self/task/{task}/stat") for task in os.listdir("/proc/self/task"))
        siblings = "/sys/devices/system/cpu/smt/active"  # torch takes one thread for each physical core
        threads = len(os.sched_getaffinity(0)) // (2 if os.path.exists(siblings) and "1" in _read(siblings) else 1)
    except (OSError, ValueError, IndexError):
        return False
    return running - ours > (os.cpu_count() or 1) - threads


def _read(path: str) -> str:
    with open(path, errors="replace") as file:
        return file.read()
