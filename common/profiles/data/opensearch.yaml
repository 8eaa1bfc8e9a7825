apiVersion: ballast.dev/v1alpha1
kind: ApplicationProfile
metadata:
  name: opensearch
spec:
  recognise:
  - images: [opensearch, elasticsearch]
  - podLabels: {common.k8s.elastic.co/type: elasticsearch}
  # For the time when the shards cannot be read, as is the wait for green.
  defaults: {maxUnavailable: 1}
  noSwitchover: the only way to unseat the cluster manager also shrinks the voters, which is not safe
  probe:
    port: 9200
    logins:
    - {username: elastic, passwordKey: elastic}
    - {username: elastic, passwordKey: elasticsearch-password}
    - {username: admin, passwordKey: opensearch-password}
    - {username: admin, passwordKey: OPENSEARCH_INITIAL_ADMIN_PASSWORD}
    requests:
    - path: /
      expect:
      - {field: /cluster_uuid, operator: Exists}
      member:
        id: /name
        cluster: /cluster_uuid
    # With local=true a node answers from its own view, and does not wait for a manager.
    - path: /_cat/master?format=json&local=true
      member:
        leads:
        - {field: /0/node, operator: IsSelf}
        healthy:
        - {field: /0/node, operator: NotIn, values: ["-"], message: it knows no cluster manager}
    # The node passes this on to each one that can be elected.
    - path: /_nodes/master:true/process?timeout=1s&filter_path=_nodes.successful
      member:
        peers: /_nodes/successful
    - path: /_cluster/health?local=true
      member:
        mayStop:
        - {field: /status, operator: In, values: [green], message: some shard lacks a copy}
    - path: "/_cluster/state/nodes,routing_table?local=true&filter_path=nodes.*.name,\
        routing_table.indices.*.shards.*.index,routing_table.indices.*.shards.*.node,routing_table.indices.*.shards.*.state"
      to: Leader
      shards:
      - each: /routing_table/indices/*/shards/*
        title: a shard of the index
        name: /0/index
        member: /node
        memberName: /nodes/*/name
        # A copy that is being moved serves from its old node until the end.
        counts:
        - {field: /state, operator: In, values: [STARTED, RELOCATING]}
    # A pattern that no index has keeps the mappings out of the answer.
    - path: "/_cluster/state/nodes,metadata/ballast-wants-no-index*?local=true&\
        filter_path=nodes.*.name,metadata.cluster_coordination.last_committed_config"
      to: Leader
      shards:
      - each: /metadata/cluster_coordination/last_committed_config
        title: the voting configuration
        memberName: /nodes/*/name
        voters: true
