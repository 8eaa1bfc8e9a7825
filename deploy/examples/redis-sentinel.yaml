# The RedisFailover "redis" of the Spotahome operator: a majority of the sentinels, and one of the servers.
apiVersion: ballast.dev/v1alpha1
kind: ReplicaGroup
metadata:
  name: redis-sentinels
spec:
  profile: valkey
  selector:
    matchLabels:
      app.kubernetes.io/part-of: redis-failover
      app.kubernetes.io/name: redis
      app.kubernetes.io/component: sentinel
  # The sentinels are a Deployment, so keep this equal to spec.sentinel.replicas.
  replicas: 3
  minHealthy: Majority
---
apiVersion: ballast.dev/v1alpha1
kind: ReplicaGroup
metadata:
  name: redis-servers
spec:
  profile: valkey
  selector:
    matchLabels:
      app.kubernetes.io/part-of: redis-failover
      app.kubernetes.io/name: redis
      app.kubernetes.io/component: redis
  primarySelector:
    matchLabels:
      redisfailovers-role: master
  minHealthy: 1
  quorum:
    maxUnavailable: 1
