# The RabbitmqCluster "rabbitmq". Ballast asks its management port, with the login that the operator made.
apiVersion: ballast.dev/v1alpha1
kind: ReplicaGroup
metadata:
  name: rabbitmq
spec:
  profile: rabbitmq
  probe: {secretName: rabbitmq-default-user}
  selector:
    matchLabels:
      app.kubernetes.io/name: rabbitmq
      app.kubernetes.io/component: rabbitmq
  minHealthy: Majority
  quorum:
    # A queue with three replicas in a larger cluster survives only one loss.
    maxUnavailable: 1
