apiVersion: ballast.dev/v1alpha1
kind: ApplicationProfile
metadata:
  name: vault
spec:
  recognise:
  - images: [vault, vault-enterprise, openbao, openbao-ubi]
  - podLabels: {app.kubernetes.io/name: vault, component: server}
  - podLabels: {app.kubernetes.io/name: openbao, component: server}
  probe:
    port: 8200
    logins:
    - tokenKey: token
    - tokenKey: vault-root
    - tokenKey: root-token
    # Autopilot's own limit.
    maxLag: 1000
    # The token needs "update" and "sudo" on this path.
    stepDown: {path: /v1/sys/step-down, needsLogin: true}
    requests:
    - path: /v1/sys/health
      statuses: [200, 429, 472, 473, 474, 501, 503, 530]
      expect:
      - {field: /sealed, operator: Exists}
      member:
        leads:
        - statusIn: [200]
        healthy:
        - {field: /sealed, operator: In, values: ["false"], message: it is sealed}
        - {statusIn: [200, 429, 472, 473], message: it is cut off from the active server}
    - path: /v1/sys/leader
      member:
        position: /raft_applied_index
        healthy:
        - {field: /leader_address, operator: NotIn, values: [""], message: it knows no active server}
    # Only this tells who votes. The token needs "read" on this path.
    - path: /v1/sys/storage/raft/autopilot/state
      to: Leader
      needsLogin: true
      lists:
      - entries: /data/servers
        membership: true
        address: /address
        votes:
        - {field: /status, operator: In, values: [leader, voter]}
        healthy:
        - {field: /healthy, operator: In, values: ["true"]}
