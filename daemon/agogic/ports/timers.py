"""Asks the system to end the calling thread's sleeps on time, which only Linux does unasked."""

import ctypes
import sys

# How late a sleep may end.
_FINE_SLIP_S = 0.0004
_COARSE_SLIP_S = 0.002

_POWER_THROTTLING = 4  # a PROCESS_INFORMATION_CLASS
_EXECUTION_SPEED, _IGNORE_TIMER_RESOLUTION = 0x1, 0x4

_TIME_CONSTRAINT_POLICY = 2
_COMPUTATION_NS, _CONSTRAINT_NS = 1e6, 2e6  # enough to spin and then send a chord


def sharpen_timers() -> float:
    """Gives how late a sleep may still end."""
    if sys.platform == "win32":
        ctypes.windll.winmm.timeBeginPeriod(1)  # whole milliseconds at best
        # Windows 11 ignores that for a process with no visible window, unless it opts out of throttling.
        version, controlled, enabled = 1, _EXECUTION_SPEED | _IGNORE_TIMER_RESOLUTION, 0
        state = (ctypes.c_ulong * 3)(version, controlled, enabled)
        if set_information := getattr(ctypes.windll.kernel32, "SetProcessInformation", None):
            this_process = ctypes.c_void_p(-1)
            set_information(this_process, _POWER_THROTTLING, state, ctypes.sizeof(state))
        return _COARSE_SLIP_S
    if sys.platform == "darwin" and not _constrain_thread():
        return _COARSE_SLIP_S
    return _FINE_SLIP_S


def _constrain_thread() -> bool:
    """macOS merges the timers of all but real-time threads, which any thread may become."""
    system = ctypes.CDLL(None)
    timebase = (ctypes.c_uint32 * 2)()
    system.mach_timebase_info(timebase)
    computation, constraint = (
        round(ns * timebase[1] / timebase[0]) for ns in (_COMPUTATION_NS, _CONSTRAINT_NS)
    )
    period, preemptible = 0, 1
    policy = (ctypes.c_uint32 * 4)(period, computation, constraint, preemptible)
    return not system.thread_policy_set(
        system.mach_thread_self(), _TIME_CONSTRAINT_POLICY, policy, len(policy)
    )
