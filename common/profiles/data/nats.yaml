apiVersion: ballast.dev/v1alpha1
kind: ApplicationProfile
metadata:
  name: nats
spec:
  recognise:
  - images: [nats, nats-server]
  - podLabels: {app.kubernetes.io/component: nats}
  # For the time when the streams cannot be read.
  defaults: {maxUnavailable: 1}
  noSwitchover: NATS steps down only on its client port, which only the built-in profile uses
  probe:
    port: 8222
    requests:
    - path: /varz
      # NATS 2.9 leaves /jetstream/config out for good if it is first asked while it starts.
      expect:
      - {field: /jetstream/stats, operator: Exists, message: it does not run JetStream}
      member:
        id: /server_name
        peers: /remotes
    - path: /jsz?accounts=true&streams=true
      member:
        leads:
        - {field: /meta_cluster/leader, operator: IsSelf}
        healthy:
        - {field: /meta_cluster/leader, operator: NotIn, values: [""], message: it knows no leader}
      # Only a leader knows how its peers are doing. That goes for the cluster, and for each stream.
      lists:
      - each: /meta_cluster
        when: &leading
        - {field: /leader, operator: IsSelf}
        entries: /replicas
        membership: true
        omitsSelf: true
        id: /name
        name: /name
        # "current" comes and goes under load, and stays true for seconds after a crash.
        healthy: &keeping-up
        - {field: /offline, operator: In, values: ["false"], ifAbsent: "false"}
        - {field: /active, operator: AtLeast, values: ["1"], message: it has never been heard from}
        - {field: /active, operator: AtMost, values: [5s], message: it has been silent}
        - {field: /lag, operator: AtMost, values: ["1000"], ifAbsent: "0", message: it is behind}
      - each: /account_details/*/stream_detail/*/cluster
        when: *leading
        entries: /replicas
        id: /name
        name: /name
        healthy: *keeping-up
    # Unlike the chart's readiness probe, this covers the server's streams and consumers.
    - path: /healthz
      statuses: [200, 500, 503]
      member:
        healthy:
        - {statusIn: [200], message: a stream or consumer on it is not current}
    # This reply may be too large, so the server's health does not depend on it.
    - path: /jsz?accounts=true&streams=true&consumers=true&limit=100000
      shards:
      - each: /account_details/*/stream_detail/*
        title: the stream
        name: /name
        copies: /cluster/replicas
        omitsSelf: true
        member: /name
        minHealthy: Majority
      # A consumer may have fewer copies than its stream. Clients make those with one again.
      - each: /account_details/*/stream_detail/*/consumer_detail/*
        when:
        - {field: /cluster/replicas/1, operator: Exists}
        title: a consumer of the stream
        name: /stream_name
        copies: /cluster/replicas
        omitsSelf: true
        member: /name
        minHealthy: Majority
