apiVersion: ballast.dev/v1alpha1
kind: ApplicationProfile
metadata:
  name: consul
spec:
  recognise:
  - images: [consul, consul-enterprise]
  - podLabels: {app: consul, component: server}
  probe:
    port: 8500
    # With ACLs, the token needs operator:read.
    logins:
    - tokenKey: token
    # From Consul 1.15. With ACLs, the token needs operator:write for this.
    stepDown: {path: /v1/operator/raft/transfer-leader}
    requests:
    - path: /v1/status/leader
      expect:
      - {field: "", operator: Exists}
      member:
        healthy:
        - {field: "", operator: NotIn, values: [""], message: it knows no leader}
    # Each server passes this on to the leader, which answers 429 while any of them is unhealthy.
    - path: /v1/operator/autopilot/health
      statuses: [200, 429]
      lists:
      - entries: /Servers
        membership: true
        id: /ID
        name: /Name
        address: /Address
        votes:
        - {field: /Voter, operator: In, values: ["true"]}
        leads:
        - {field: /Leader, operator: In, values: ["true"]}
        healthy:
        - {field: /Healthy, operator: In, values: ["true"]}
