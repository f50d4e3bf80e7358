"""Chains on threads and on a cluster."""

import signal
import subprocess
import sys

import dask
import joblib
import pytest
from distributed import Client, LocalCluster
from examples import all_pairs, quick, short_runs, two_blocs
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import twoway
from twoway.threads import threads

pytestmark = short_runs

ENDLESS_FIT = """
import signal, sys, threading, time, warnings
import twoway

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
warnings.simplefilter("ignore")
votes = twoway.datasets.house()
model = twoway.TwoWay(n_chains=3, n_burn_in=2, n_samples=2, n_jobs=2).fit(votes)
before = model.predict_proba(votes.pairs)
sweep, sweeps = twoway.fast.two_way.sweep, []

def counted(*arguments):
    sweeps.append(threading.current_thread())
    if len(sweeps) == 50:
        print("sweeping", flush=True)
    return sweep(*arguments)

twoway.fast.two_way.sweep = counted
try:
    model.set_params(n_burn_in=10**6).fit(votes.take(slice(1000)))
except KeyboardInterrupt:
    at_interrupt = len(sweeps)
    time.sleep(0.5)
    assert threading.main_thread() not in sweeps
    assert len(sweeps) - at_interrupt <= 3, "the chains swept on"
    assert model.ratings_ is votes
    assert (model.predict_proba(votes.pairs) == before).all()
    print("stopped")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGINT to one process")
def test_ctrl_c_stops_the_threads_and_leaves_the_estimator_as_it_was():
    with subprocess.Popen([sys.executable, "-c", ENDLESS_FIT], stdout=subprocess.PIPE) as fit:
        try:
            assert fit.stdout.readline() == b"sweeping\n"
            fit.send_signal(signal.SIGINT)
            assert fit.communicate(timeout=60)[0] == b"stopped\n"
        finally:
            fit.kill()


@pytest.fixture(scope="module")
def client():
    with (
        dask.config.set({"distributed.scheduler.active-memory-manager.start": False}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("hellinger_tol", [None, 1e-3], ids=["one round", "several rounds"])
def test_a_cluster_gets_the_ratings_once_a_worker_and_gives_the_same_result(client, hellinger_tol):
    def count_arrivals():
        """How many times this worker has unpickled ratings since the last call."""
        prepared, arrivals = twoway.fast.labels.Prepared, []
        earlier, prepared.arrivals = getattr(prepared, "arrivals", []), arrivals
        prepared.__post_init__ = lambda self: arrivals.append(len(self))
        return len(earlier)

    X, y = two_blocs(60, 40)
    model = quick(twoway.TwoWay, n_chains=5, hellinger_tol=hellinger_tol, n_jobs=-1)
    pairs = all_pairs(range(60), range(40))
    local = model.fit(X, y).predict_proba(pairs)
    assert (model.convergence_.n_sweeps > 20) == bool(hellinger_tol)
    client.run(count_arrivals)
    with joblib.parallel_config(backend="dask"):
        model.fit(X, y)
    assert_array_equal(model.predict_proba(pairs), local)
    assert list(client.run(count_arrivals).values()) == [1, 1]


def test_overlapping_fits_keep_blas_to_one_thread_until_the_last_ends():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, user_api="blas"):
        before, first, second = blas_threads(), threads(1), threads(1)
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before
