"""Runs a Ray head with one core. Each line of input, "add" or "kill", starts or kills a second node."""

import sys

from ray.cluster_utils import Cluster

port, dashboard_port, agent_port = sys.argv[1:]
node = {"num_cpus": 1, "object_store_memory": 80_000_000, "node_ip_address": "127.0.0.1"}
head = {"gcs_server_port": int(port), "include_dashboard": True, "dashboard_port": int(dashboard_port)}
cluster = Cluster()
cluster.add_node(**node, **head, dashboard_agent_listen_port=int(agent_port))
second = None
for line in sys.stdin:
    if line.strip() == "add":
        second = cluster.add_node(**node, num_gpus=1, dashboard_agent_listen_port=0)  # Ray takes the GPU on trust.
    else:
        cluster.remove_node(second, allow_graceful=False)
