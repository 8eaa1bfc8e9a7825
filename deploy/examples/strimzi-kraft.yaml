# The KRaft controllers of the Strimzi cluster "my-cluster". Brokers are left out: how many of those may go depends
# on the min.insync.replicas of each topic.
apiVersion: ballast.dev/v1alpha1
kind: ReplicaGroup
metadata:
  name: my-cluster-controllers
spec:
  selector:
    matchLabels:
      strimzi.io/cluster: my-cluster
      strimzi.io/controller-role: "true"
  # Strimzi makes no StatefulSet, so keep this equal to the sum of the controller pools.
  replicas: 3
  minHealthy: Majority
