"""Runs a two-node Ray cluster on loopback, prints its address, and ends it when standard input closes."""

import secrets
import sys

from ray._private.node import Node
from ray.cluster_utils import Cluster

ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this makes a node's own address the loopback.
    "RAY_worker_niceness": "0",  # Or they starve on a busy machine.
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),  # Or Ray would write one into the home folder.
}

if __name__ == "__main__":
    # The head's API server asks cloud metadata addresses where it runs, even with dashboard and statistics off.
    assert callable(Node.start_api_server)
    Node.start_api_server = lambda *_, **__: None
    cluster = Cluster()
    try:
        node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "include_log_monitor": False}
        cluster.add_node(include_dashboard=False, no_monitor=True, **node)
        cluster.add_node(**node)
        print(cluster.address, flush=True)
        sys.stdin.read()
    finally:
        cluster.shutdown()
