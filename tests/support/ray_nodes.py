"""Runs a Ray head with one core. A line of input adds a node with that many GPUs; "kill" kills the last."""

import sys

from ray.cluster_utils import Cluster

port, dashboard_port, agent_port = sys.argv[1:]
node = {"num_cpus": 1, "object_store_memory": 80_000_000, "node_ip_address": "127.0.0.1"}
head = {"gcs_server_port": int(port), "include_dashboard": True, "dashboard_port": int(dashboard_port)}
cluster = Cluster()
cluster.add_node(**node, **head, num_gpus=0, dashboard_agent_listen_port=int(agent_port))
added = []
for line in sys.stdin:
    if line.strip() == "kill":
        cluster.remove_node(added.pop(), allow_graceful=False)
    else:
        added.append(cluster.add_node(**node, num_gpus=int(line), dashboard_agent_listen_port=0))
