# The RabbitmqCluster "rabbitmq". This keeps a majority of the nodes, which covers quorum queues that have a replica
# on every node.
apiVersion: ballast.dev/v1alpha1
kind: ReplicaGroup
metadata:
  name: rabbitmq
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: rabbitmq
      app.kubernetes.io/component: rabbitmq
  minHealthy: Majority
  quorum:
    # A queue with three replicas in a larger cluster survives only one loss.
    maxUnavailable: 1
