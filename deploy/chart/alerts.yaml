# A plain Prometheus rule file. The chart turns it into a PrometheusRule; docs/troubleshooting.md has a runbook entry for each alert.
groups:
- name: ballast-extender
  rules:
  - alert: BallastExtenderDown
    expr: absent(ballast_leader == 1)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No Ballast extender is leading. New members may wait, and evictions in enabled namespaces may fail.
  - alert: BallastSchedulerNotReady
    expr: min by (namespace, pod) (kube_pod_container_status_ready{container="scheduler", pod=~".*ballast.*-extender-.*"}) == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: Ballast's scheduler in {{ $labels.namespace }}/{{ $labels.pod }} is not Ready, so new members may get no node.
  - alert: BallastCacheStale
    expr: min by (instance, resource) (ballast_cache_in_step) == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The extender at {{ $labels.instance }} cannot follow {{ $labels.resource }}.
  - alert: BallastQuorumLost
    expr: max by (namespace, group) (ballast_group_condition{condition="Quorate", status="false"})
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: The group {{ $labels.namespace }}/{{ $labels.group }} has too few healthy voters.
  - alert: BallastClaimTerminating
    expr: max by (namespace, group) (ballast_group_condition{condition="ClaimsKept", status="false"})
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: A claim of the group {{ $labels.namespace }}/{{ $labels.group }} was deleted, and goes when its pod does.
  - alert: BallastQuorumUnknown
    expr: max by (namespace, group) (ballast_group_condition{condition="Quorate", status="unknown"})
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Ballast cannot judge the group {{ $labels.namespace }}/{{ $labels.group }}, and refuses its evictions.
  - alert: BallastGroupDegraded
    expr: max by (namespace, group) (ballast_group_voters - ballast_group_healthy_voters) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: The group {{ $labels.namespace }}/{{ $labels.group }} is missing {{ $value }} of its voters.
  - alert: BallastGroupConcentrated
    expr: max by (namespace, group) (ballast_group_condition{condition="DomainTolerant", reason="DomainTooImportant"})
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: The group {{ $labels.namespace }}/{{ $labels.group }} would lose its quorum with one failure domain.
  - alert: BallastGroupUnguarded
    expr: max by (namespace, group) (ballast_group_condition{condition="Guarded", status!="true", reason!="WarnOnly"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Drains are not checked for the group {{ $labels.namespace }}/{{ $labels.group }}.
  - alert: BallastDrainBlocked
    expr: max by (namespace, group, pod) (ballast_eviction_wait_seconds) > 15 * 60
    labels: {severity: warning}
    annotations:
      summary: The eviction of {{ $labels.namespace }}/{{ $labels.pod }} has been refused for {{ $value | humanizeDuration }}.
  - alert: BallastRolloutBlocked
    expr: max by (namespace, group, pod) (ballast_delete_wait_seconds) > 15 * 60
    labels: {severity: warning}
    annotations:
      summary: A controller has waited {{ $value | humanizeDuration }} to delete {{ $labels.namespace }}/{{ $labels.pod }}.
  - alert: BallastGroupUnplaceable
    expr: max by (namespace, group) (ballast_group_condition{condition="Placeable", status="false"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: No node could take a new member of the group {{ $labels.namespace }}/{{ $labels.group }}.
  - alert: BallastSwitchoverStuck
    expr: max by (namespace, group) (ballast_group_condition{condition="PrimaryPlaced", reason="Stuck"})
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: A switchover of the group {{ $labels.namespace }}/{{ $labels.group }} is overdue, and it may have no primary.
  - alert: BallastPrimaryMisplaced
    expr: |
      max by (namespace, group) (
        ballast_group_condition{condition="PrimaryPlaced", status="false", reason!~"Paused|ReportOnly|Unsupported|Stuck"})
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: The primary of the group {{ $labels.namespace }}/{{ $labels.group }} is not where its class asks.
- name: ballast-agent
  rules:
  - alert: BallastAgentDown
    expr: up == 0 and on (job, instance) last_over_time(ballast_agent_claim_watches[6h])
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The agent at {{ $labels.instance }} does not answer, so its node's volumes may not grow.
  # Claims that the agent will still grow need no forecast. A filesystem is a little smaller than its claim, hence the tenth.
  - record: ballast:volume_can_grow
    expr: |
      group by (namespace, persistentvolumeclaim) (
        ballast_volume_limit_bytes > 1.1 * ballast_volume_capacity_bytes
        and ignoring (state) ballast_volume_resize_state{state=~"ok|expanding"})
  # These two outlast an agent's restart, which starts new series.
  - record: ballast:volume_free:ratio
    expr: min by (namespace, persistentvolumeclaim) (ballast_volume_available_bytes / ballast_volume_capacity_bytes)
    labels: {resource: bytes}
  - record: ballast:volume_free:ratio
    expr: min by (namespace, persistentvolumeclaim) (ballast_volume_inodes_free / (ballast_volume_inodes > 0))
    labels: {resource: inodes}
  - alert: BallastVolumeFillingUp
    expr: |
      ballast:volume_free:ratio < 0.4 and predict_linear(ballast:volume_free:ratio[6h], 24 * 3600) < 0
      unless ignoring (resource) ballast:volume_can_grow
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: The claim {{ $labels.namespace }}/{{ $labels.persistentvolumeclaim }} will run out of {{ $labels.resource }} within a day.
  - alert: BallastVolumeAlmostFull
    expr: |
      (ballast:volume_free:ratio < 0.03
        or ballast:volume_free:ratio < 0.2 and predict_linear(ballast:volume_free:ratio[1h], 4 * 3600) < 0)
      unless ignoring (resource) ballast:volume_can_grow
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: The claim {{ $labels.namespace }}/{{ $labels.persistentvolumeclaim }} has under 3% of its {{ $labels.resource }} left, or under four hours.
  - alert: BallastVolumeNearLimit
    expr: min by (namespace, persistentvolumeclaim) (ballast_volume_time_until_limit_seconds) < 7 * 86400
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: The claim {{ $labels.namespace }}/{{ $labels.persistentvolumeclaim }} will be full at its limit within a week.
  - alert: BallastVolumeCannotGrow
    expr: max by (namespace, persistentvolumeclaim) (ballast_volume_cannot_grow)
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: The claim {{ $labels.namespace }}/{{ $labels.persistentvolumeclaim }} is nearly full and cannot grow.
  - alert: BallastVolumeResizeBlocked
    expr: |
      max by (namespace, persistentvolumeclaim, state) (
        ballast_volume_resize_state{state!~"ok|due|expanding|cooldown|unknown"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The claim {{ $labels.namespace }}/{{ $labels.persistentvolumeclaim }} does not grow ({{ $labels.state }}).
  - alert: BallastVolumeUnmeasurable
    expr: max by (namespace, persistentvolumeclaim, reason) (ballast_volume_unmeasurable{reason!="host_path"})
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The claim {{ $labels.namespace }}/{{ $labels.persistentvolumeclaim }} gives no figures ({{ $labels.reason }}).
- name: ballast-guard
  rules:
  - alert: BallastEtcdMemberUnhealthy
    expr: min by (instance) (ballast_guard_ready) == 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The guard at {{ $labels.instance }} does not stand for a healthy etcd voter, so control-plane drains wait.
