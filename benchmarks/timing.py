"""Timing thetahat beside its peers."""

import resource
import signal
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field

import thetahat as th

_LONG = 8  # seconds, beside which a warm-up makes no difference


@dataclass
class Peer:
    run: Callable  # what is timed
    loglik: Callable = float  # from what `run` returned; not timed


@dataclass
class Race:
    ours: Callable  # returns the log-likelihood
    peers: dict[str, Peer] = field(default_factory=dict)


@dataclass
class Result:
    seconds: float
    peer: str = ""
    peer_seconds: float = float("nan")
    stopped: bool = False  # every peer was still running at its time limit
    agrees: bool = True  # our log-likelihood is at least each peer's

    @property
    def ratio(self):
        return self.peer_seconds / self.seconds


def whole_fit(*args, call=None, **keywords):
    """The public call, with its verdict and standard errors."""
    fit = (call or th.fit)(*args, **keywords)
    if fit.has_estimate:
        assert fit.se and fit.params and fit.status
    return fit.loglik


def processor_time():
    """Of this process and those that it has run. On one thread it is the time that passes, on a machine left alone."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best_time(work, budget=0.5):
    """The least of several runs after a warm-up, and what the work returned. Nothing is kept between runs."""
    started = processor_time()
    result, times = work(), []
    if (first := processor_time() - started) > _LONG:
        return first, result
    began = processor_time()
    while not times or (spent := processor_time() - began) < budget or (len(times) < 3 and spent < 6 * budget):
        calls = 10 if times and min(times) < 2e-4 else 1  # or reading the clock would count
        started = processor_time()
        for _ in range(calls):
            work()
        times.append((processor_time() - started) / calls)
    return min(times), result


class _OutOfTime(BaseException):
    pass


@contextmanager
def _time_limit(seconds):
    """By the wall clock. A timer on processor time would make that clock too coarse for a quick peer."""

    def stop(*_):
        raise _OutOfTime

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds or 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def run(race, budget=0.5, patience=None):
    """With `patience`, a peer is stopped once it has taken that many times as long as thetahat."""
    seconds, loglik = best_time(race.ours, budget)
    result, limit = Result(seconds), patience and max(patience * seconds, 0.3)
    for name, peer in race.peers.items():
        try:
            if limit:
                with _time_limit(limit):
                    peer.run()
            (theirs, found), stopped = best_time(peer.run, budget), False
            result.agrees &= not peer.loglik(found) > loglik + 1e-6 + 1e-9 * abs(loglik)
        except _OutOfTime:
            theirs, stopped = limit, True
        except Exception:
            if patience is None:
                raise
            continue  # it cannot fit this sample
        if not theirs >= result.peer_seconds:
            result.peer, result.peer_seconds, result.stopped = name, theirs, stopped
    return result


def milliseconds(seconds):
    ms = seconds * 1000
    return f"{ms:,.0f}" if ms >= 100 else f"{ms:.3g}"


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.2g}x"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
