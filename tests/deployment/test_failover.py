"""Two replicas of each role under load, while Patroni moves the primary."""

import signal
import threading
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from cluster import Cluster
from machine import wait_until
from patroni import Patroni
from traffic import Load

RECOVERY_SECONDS = 5


@pytest.mark.parametrize("fault", ["switchover", "freeze", "crash"])
def test_service_resumes_on_the_new_primary_and_no_answered_call_lacks_its_row(fault, tmp_path):
    with (
        TemporaryDirectory() as directory,
        Patroni(Path(directory)) as patroni,
        Cluster(tmp_path, patroni.url) as cluster,
    ):
        with Load(cluster.ready()) as load:
            load.next_calls(500)
            if fault == "switchover":
                threading.Thread(target=patroni.switch_over).start()
            else:
                patroni.primary.signal_all(signal.SIGSTOP if fault == "freeze" else signal.SIGKILL)
            wait_until(patroni.standby.is_primary, "the standby is promoted")
            seconds = load.seconds_until_steady()
            print(f"{fault}: steady {seconds:.1f} s after the promotion")
            assert seconds < RECOVERY_SECONDS
            wait_until(lambda: all(pod.is_ready() for pod in cluster.all_pods), "every pod is ready")
        load.check_nothing_is_lost_or_doubled(patroni.standby)
