# The ZookeeperCluster "zookeeper" of the Pravega operator.
apiVersion: ballast.dev/v1alpha1
kind: ReplicaGroup
metadata:
  name: zookeeper
spec:
  profile: zookeeper
  selector:
    matchLabels:
      app: zookeeper
      kind: ZookeeperMember
  minHealthy: Majority
