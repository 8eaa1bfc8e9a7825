# The ZookeeperCluster "zookeeper" of the Pravega operator. Every member is taken to be a participant.
apiVersion: ballast.dev/v1alpha1
kind: ReplicaGroup
metadata:
  name: zookeeper
spec:
  selector:
    matchLabels:
      app: zookeeper
      kind: ZookeeperMember
  minHealthy: Majority
