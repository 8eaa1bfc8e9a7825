apiVersion: ballast.dev/v1alpha1
kind: ApplicationProfile
metadata:
  name: zookeeper
spec:
  recognise:
  - images: [zookeeper, cp-zookeeper]
  - podLabels: {app.kubernetes.io/component: zookeeper}
  - podLabels: {kind: ZookeeperMember}
  noSwitchover: ZooKeeper has no command that moves its leader
  probe:
    port: 8080
    requests:
    # Without a quorum this is still 200, and says that the member does not vote. So votes come from the list.
    - path: /commands/zabstate
      expect:
      - {field: /myid, operator: Exists, message: it is not part of an ensemble}
      member:
        id: /myid
        leads:
        - {field: /is_leader, operator: In, values: ["true"]}
        healthy:
        - {field: /zabstate, operator: In, values: [broadcast], message: it is not in step with a leader}
    - path: /commands/voting_view
      to: Leader
      lists:
      - entries: /current_config
        membership: true
        static: true
        address: /server_addresses/0
