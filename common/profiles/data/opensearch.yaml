apiVersion: ballast.dev/v1alpha1
kind: ApplicationProfile
metadata:
  name: opensearch
spec:
  recognise:
  - images: [opensearch, elasticsearch]
  - podLabels: {common.k8s.elastic.co/type: elasticsearch}
  # A shard may have its two copies on any of the nodes.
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
    # With local=true a node answers from its own view, and does not wait for a manager.
    - path: /_cat/master?format=json&local=true
      member:
        leads:
        - {field: /0/node, operator: IsSelf}
        healthy:
        - {field: /0/node, operator: NotIn, values: ["-"], message: it knows no cluster manager}
    - path: /_cluster/health?local=true
      member:
        mayStop:
        - {field: /status, operator: In, values: [green], message: some shard lacks a copy}
