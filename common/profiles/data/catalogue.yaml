# What is known about applications without asking them. The extender and the plugin both have it built in.
#
# A StatefulSet matches an entry by any of:
#   images   the name of a container's image, without registry, path and tag. A * at the end stands for any rest
#   labels   all the labels of one map, on its pod template. The value * stands for any
#   owners   the kind of the object that controls it
# An entry with none of these matches what its profile recognises, or else by the first label of its joinBy.
#
# Each of these comes from the first matching entry that has it:
#   profile  who asks its members
#   needs    what must stay while nobody has:
#              Shards    any two members may hold the same data, so one goes at a time. A majority is assumed too
#              Majority  they vote
#              Standbys  a primary with standbys. One of a pair may go, and for more a majority is assumed
#              Copies    each works without the others, so one must stay. One goes at a time
#              None      they keep nothing
#            The last three ask less than is assumed of an unknown workload. So an image counts for them only in the
#            first container, and a sidecar cannot loosen a database.
#   joinBy   StatefulSets whose pods agree on these labels are one group. The first must be set. Stored groups hold
#            the entry's name, so it must not change

# Patroni's pods may run etcd as a sidecar. With its mode unknown, its commits may wait for any standby.
- {name: patroni, profile: patroni, images: [spilo*, patroni*], labels: [{application: spilo}, {application: patroni}]}
# Each instance has a StatefulSet of its own. Percona's operator uses these labels too, under another API group.
- name: crunchy
  profile: patroni
  labels: [{postgres-operator.crunchydata.com/data: postgres}]
  joinBy: [postgres-operator.crunchydata.com/cluster]
- {name: etcd, profile: etcd, needs: Majority, images: [etcd]}
- name: mongodb
  profile: mongodb
  needs: Majority
  images: [mongo, mongodb, mongodb-sharded, mongodb-community-server, mongodb-enterprise-server,
           mongodb-kubernetes-database, percona-server-mongodb]
  labels: [{app.kubernetes.io/name: mongodb}]
- {name: zookeeper, profile: zookeeper, needs: Majority}
- {name: rabbitmq, profile: rabbitmq, needs: Shards}
- {name: opensearch, profile: opensearch, needs: Shards}
# These two vote only with JetStream, and with integrated storage.
- {name: nats, profile: nats}
- {name: vault, profile: vault}
- {name: consul, profile: consul, needs: Majority}

# These images also run alone, and with plain replication.
- {name: galera, profile: galera, images: [mariadb-galera, percona-xtradb-cluster, mariadb]}
- {name: group-replication, profile: mysql, images: [mysql, mysql-server, percona-server], labels: [{mysql.oracle.com/cluster: '*'}]}
- {name: cassandra, needs: Shards, images: [cassandra, cass-management-api, dse-server]}
- {name: scylla, needs: Shards, images: [scylla, scylla-enterprise, scylladb]}
- {name: kafka, needs: Shards, images: [kafka, cp-kafka, cp-server, redpanda]}
- {name: cockroachdb, needs: Shards, images: [cockroach]}
- {name: minio, profile: minio, needs: Shards, images: [minio]}
- {name: clickhouse-keeper, needs: Majority, images: [clickhouse-keeper]}
- name: altinity-clickhouse
  needs: Copies
  joinBy: [clickhouse.altinity.com/chi, clickhouse.altinity.com/cluster, clickhouse.altinity.com/shard]
- {name: clickhouse-shard, needs: Copies, labels: [{app.kubernetes.io/component: clickhouse, shard: '*'}]}
- {name: clickhouse, needs: Shards, images: [clickhouse, clickhouse-server]}

# Many applications run Valkey as a sidecar, so it comes after them.
- {name: valkey-cluster, profile: valkey, needs: Shards, images: [valkey-cluster, redis-cluster], labels: [{redis_setup_type: cluster}]}
- {name: valkey-sentinel, profile: valkey, needs: Majority, images: [valkey-sentinel, redis-sentinel]}
- name: valkey
  profile: valkey
  needs: Standbys
  images: [valkey, redis, redis-stack-server]
  labels: [{app.kubernetes.io/part-of: redis-failover}, {redis_setup_type: '*'}]

- {name: prometheus, needs: Copies, images: [prometheus], owners: [Prometheus, PrometheusAgent]}
- {name: alertmanager, needs: Copies, images: [alertmanager], owners: [Alertmanager]}
- {name: memcached, needs: Copies, images: [memcached]}
- {name: proxy, needs: None, images: [haproxy, pgbouncer]}

# A chart's name and instance labels alone join nothing: a Kafka chart gives them to brokers and controllers alike.
- name: bitnami-mongodb
  # Its hidden members have no vote.
  labels:
  - {app.kubernetes.io/name: mongodb, app.kubernetes.io/component: mongodb}
  - {app.kubernetes.io/name: mongodb, app.kubernetes.io/component: arbiter}
  joinBy: [app.kubernetes.io/instance]
- {name: mongodb-community, images: [mongodb-agent*], joinBy: [app]}
# Mimir, Loki and Tempo. Each StatefulSet holds one copy of the data.
- {name: rollout-group, joinBy: [rollout-group, app.kubernetes.io/name, app.kubernetes.io/instance], oneSetAtATime: true}
- {name: cass-operator, joinBy: [cassandra.datastax.com/cluster, cassandra.datastax.com/datacenter]}
- {name: scylla-operator, joinBy: [scylla/cluster, scylla/datacenter]}
- {name: altinity-keeper, joinBy: [clickhouse-keeper.altinity.com/chk, clickhouse-keeper.altinity.com/cluster]}
# The nodes that can be elected are one quorum, and the others share their shards.
- {name: eck, joinBy: [elasticsearch.k8s.elastic.co/cluster-name, elasticsearch.k8s.elastic.co/node-master]}
