# What is known about applications without asking them. The extender and the plugin both have it built in.
#
# A StatefulSet matches an entry by any of:
#   images   the name of a container's image, without registry, path and tag. A * at the end stands for any rest
#   labels   all the labels of one map, on its pod template. The value * stands for any
#   owners   the kind of the object that controls it
# Where one image has several roles, these narrow `images`:
#   components  the values that the label app.kubernetes.io/component, or component, may have
#   without     a label that it must not have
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
#
# These only temper what the plugin reports, and hold if any matching entry has them:
#   minor    it serves other applications, as monitoring or a cache does. Its outage stops no database
#   noVote   it has shards and holds no election, so what it survives depends on how many copies it was told to keep

# Patroni's pods may run etcd as a sidecar. With its mode unknown, its commits may wait for any standby.
- {name: patroni, profile: patroni, images: [spilo*, patroni*], labels: [{application: spilo}, {application: patroni}]}
# Each instance has a StatefulSet of its own. Percona's operator uses these labels too, under another API group.
- name: crunchy
  profile: patroni
  labels: [{postgres-operator.crunchydata.com/data: postgres}]
  joinBy: [postgres-operator.crunchydata.com/cluster]
# These only name what shares a profile with others.
- {name: mysql, images: [mysql]}
- {name: mariadb, images: [mariadb]}
- {name: elasticsearch, images: [elasticsearch]}
- {name: redis, images: [redis, redis-cluster, redis-sentinel, redis-stack-server]}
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

# Databases that vote.
- {name: galera, needs: Majority, images: [mariadb-galera, percona-xtradb-cluster]}
- {name: innodb-cluster, needs: Majority, labels: [{mysql.oracle.com/cluster: '*', component: mysqld}]}
- {name: tidb-pd, needs: Majority, labels: [{app.kubernetes.io/managed-by: tidb-operator, app.kubernetes.io/component: pd}]}
- {name: yugabyte-master, needs: Majority, labels: [{app: yb-master}, {app.kubernetes.io/name: yb-master}]}
- {name: dgraph, needs: Majority, images: [dgraph], components: [zero, alpha]}
- {name: nebula-meta, needs: Majority, images: [nebula-metad]}
- {name: rqlite, needs: Majority, images: [rqlite]}
- {name: typesense, needs: Majority, images: [typesense]}
- {name: nomad, needs: Majority, images: [nomad], components: [server]}
- {name: nacos, needs: Majority, images: [nacos-server]}
- {name: starrocks-frontend, needs: Majority, images: [fe-ubuntu, doris], components: [fe]}
- {name: sentinel, needs: Majority, labels: [{app: redis-ha}]}

# Stores with shards.
- {name: tikv, needs: Shards, images: [tikv]}
- {name: tiflash, needs: Shards, noVote: true, images: [tiflash]}
- {name: yugabyte, needs: Shards, labels: [{app: yb-tserver}, {app.kubernetes.io/name: yb-tserver}]}
- {name: nebula-storage, needs: Shards, images: [nebula-storaged]}
- {name: cratedb, needs: Shards, images: [crate]}
- {name: couchdb, needs: Shards, images: [couchdb]}
- {name: qdrant, needs: Shards, images: [qdrant]}
- {name: weaviate, needs: Shards, images: [weaviate]}
- {name: camunda, needs: Shards, images: [zeebe, camunda], components: [zeebe-broker]}
- {name: aerospike, needs: Shards, noVote: true, images: [aerospike-server*]}
- {name: solr, needs: Shards, noVote: true, images: [solr]}
- {name: hazelcast, needs: Shards, noVote: true, images: [hazelcast, hazelcast-enterprise]}
- {name: ignite, needs: Shards, noVote: true, images: [ignite]}
- {name: infinispan, needs: Shards, noVote: true, labels: [{app: infinispan-pod}]}
- {name: emqx, needs: Shards, noVote: true, images: [emqx, emqx-enterprise]}
- {name: druid-historical, needs: Shards, noVote: true, images: [druid], components: [historical]}
- {name: pinot-server, needs: Shards, noVote: true, images: [pinot], components: [server]}
- {name: search-data, noVote: true, images: [elasticsearch, opensearch], components: [data, ingest, coordinating-only]}
- {name: search-data, noVote: true, labels: [{elasticsearch.k8s.elastic.co/node-master: 'false'}]}

# A primary with standbys. MySQL's and MariaDB's images also run clusters that vote, so they need the chart's label.
- {name: postgresql, needs: Standbys, images: [postgres, postgresql, postgresql-repmgr, postgis, pgvector, harbor-db]}
- {name: mysql, needs: Standbys, images: [mysql], components: [primary, secondary]}
- {name: mariadb, needs: Standbys, images: [mariadb], components: [primary, secondary]}
- {name: keydb, needs: Standbys, images: [keydb]}
- {name: dragonfly, needs: Standbys, images: [dragonfly]}
- {name: artemis, needs: Standbys, images: [activemq-artemis*]}

# Pulsar and storage systems, whose roles share an image.
- {name: pulsar-metadata, needs: Majority, images: &pulsar [pulsar, pulsar-all], components: [zookeeper]}
- {name: bookkeeper, needs: Shards, noVote: true, images: [pulsar, pulsar-all, bookkeeper], components: [bookie, bookkeeper]}
- {name: pulsar-broker, needs: Copies, minor: true, images: *pulsar, components: [broker]}
- {name: pulsar-proxy, needs: None, images: *pulsar, components: [proxy, toolset, recovery, autorecovery]}
- {name: seaweedfs-master, needs: Majority, images: [seaweedfs], components: [master]}
- {name: seaweedfs-volume, needs: Shards, noVote: true, images: [seaweedfs], components: [volume]}
- {name: seaweedfs-filer, needs: Copies, minor: true, images: [seaweedfs], components: [filer]}
- {name: garage, needs: Shards, images: [garage, amd64_garage, arm64_garage]}
- {name: rustfs, needs: Shards, images: [rustfs]}
- {name: hdfs-journal, needs: Majority, labels: [{app.kubernetes.io/component: journalnode}, {app: hdfs-journalnode}]}
- {name: hdfs-name, needs: Standbys, labels: [{app.kubernetes.io/component: namenode}, {app: hdfs-namenode}]}
- {name: hdfs-data, needs: Shards, noVote: true, labels: [{app.kubernetes.io/component: datanode}, {app: hdfs-datanode}]}
- {name: csi-controller, needs: None, images: [csi-provisioner, csi-attacher, csi-resizer, csi-snapshotter, snapshot-controller]}

# Monitoring. With a rollout-group each StatefulSet holds one copy, and its members may go together.
- name: prometheus
  needs: Copies
  minor: true
  images: [prometheus]
  # The community chart puts a sidecar first.
  labels: [{app.kubernetes.io/name: prometheus, app.kubernetes.io/component: server}, {app: prometheus, component: server}]
  owners: [Prometheus, PrometheusAgent]
- {name: alertmanager, needs: Copies, minor: true, images: [alertmanager], owners: [Alertmanager, VMAlertmanager]}
- {name: thanos-receive, needs: Shards, noVote: true, images: [thanos], components: [receive, database-write-hashring]}
- {name: thanos, needs: Copies, minor: true, images: [thanos], owners: [ThanosRuler],
   components: [ruler, storegateway, compactor, rule-evaluation-engine, object-store-gateway, database-compactor]}
- {name: telemetry-ingester, needs: Shards, components: [ingester, write], without: rollout-group,
   images: &grafana [loki, grafana-loki, mimir, grafana-mimir, tempo, grafana-tempo, cortex, pyroscope, enterprise-logs, enterprise-metrics]}
- {name: store-gateway, needs: Copies, minor: true, images: *grafana, components: [store-gateway, alertmanager], without: rollout-group}
- {name: telemetry-reader, needs: Copies, minor: true, images: *grafana,
   components: [index-gateway, bloom-gateway, backend, read, querier, ruler, compactor, metrics-generator, pattern-ingester]}
- {name: victoria-storage, needs: Shards, noVote: true, images: [vmstorage, victoriametrics-vmstorage]}
- {name: victoria-select, needs: None, images: [vmselect, victoriametrics-vmselect]}
- {name: victoria-single, needs: Copies, minor: true, images: [victoria-metrics, victoria-logs]}
- {name: vmagent, needs: Copies, minor: true, images: [vmagent]}
- {name: grafana, needs: Copies, minor: true, images: [grafana, grafana-oss, grafana-enterprise]}
- {name: alloy, needs: Copies, minor: true, images: [alloy, grafana-alloy, grafana-agent]}
- {name: opentelemetry, needs: Copies, minor: true, images: [opentelemetry-collector*], owners: [OpenTelemetryCollector]}
- {name: fluentd, needs: Copies, minor: true, images: [fluentd]}
- {name: logstash, needs: Copies, minor: true, images: [logstash, logstash-oss]}
- {name: vector, needs: Copies, minor: true, images: [vector]}
- {name: graylog, needs: Copies, minor: true, images: [graylog]}
- {name: kube-state-metrics, needs: None, images: [kube-state-metrics]}

# Caches, and servers that keep their state in a database.
- {name: memcached, needs: Copies, minor: true, images: [memcached]}
- {name: varnish, needs: Copies, minor: true, images: [varnish]}
- {name: keycloak, needs: Copies, minor: true, images: [keycloak], owners: [Keycloak]}
- {name: schema-registry, needs: Copies, minor: true, images: [schema-registry, cp-schema-registry]}
- {name: kafka-connect, needs: Copies, minor: true, images: [cp-kafka-connect, cp-server-connect]}
- {name: tidb, needs: Copies, minor: true, images: [tidb, ticdc]}
- {name: argo-cd, needs: None, images: [argocd, argo-cd]}
- {name: trivy, needs: None, images: [trivy, trivy-adapter-photon, harbor-adapter-trivy]}
- {name: airflow, needs: None, images: [airflow], components: [worker, triggerer]}
- {name: spark-worker, needs: None, images: [spark], components: [worker]}
- {name: flink, needs: None, images: [flink], components: [taskmanager]}

# Proxies. Percona's operators run theirs from an image that is named after the operator.
- {name: proxy, needs: None, images: [haproxy, pgbouncer, pgpool, pgcat, proxysql, maxscale, mysql-router, community-router, twemproxy]}
# These often stand first in the pod of something else.
- {name: gateway, needs: None, images: [nginx, nginx-unprivileged, envoy, traefik], components: [gateway, proxy]}
- name: percona-proxy
  needs: None
  labels:
  - {app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/component: haproxy}
  - {app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/component: proxysql}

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
