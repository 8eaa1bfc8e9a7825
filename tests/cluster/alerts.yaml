# Each case lists every alert that fires, so it also shows which stay quiet.
rule_files: [../../deploy/chart/alerts.yaml]
evaluation_interval: 1m
tests:
- name: an extender that stops leading, and a stale cache
  interval: 1m
  input_series:
  - {series: 'ballast_leader{instance="a"}', values: 1x10 0x20}
  - {series: 'ballast_leader{instance="b"}', values: 0x30}
  - {series: 'ballast_cache_in_step{instance="a", resource="pods"}', values: 1x15 0x15}
  promql_expr_test:
  - eval_time: 14m
    expr: ALERTS{alertstate="firing"}
    exp_samples: []
  - eval_time: 25m
    expr: ALERTS{alertstate="firing"}
    exp_samples:
    - {value: 1, labels: 'ALERTS{alertname="BallastExtenderDown", alertstate="firing", severity="critical"}'}
    - {value: 1, labels: 'ALERTS{alertname="BallastCacheStale", alertstate="firing", severity="warning", instance="a", resource="pods"}'}
- name: a group that loses its quorum, through a change of leader
  interval: 1m
  input_series:
  - {series: 'ballast_leader', values: 1x600}
  - {series: 'ballast_group_condition{namespace="shop", group="db", instance="a", condition="Quorate", status="false"}', values: '1 1 stale'}
  - {series: 'ballast_group_condition{namespace="shop", group="db", instance="b", condition="Quorate", status="false"}', values: '_ _ 1x40'}
  - {series: 'ballast_group_voters{namespace="shop", group="db"}', values: 3x40}
  - {series: 'ballast_group_healthy_voters{namespace="shop", group="db"}', values: 1x40}
  promql_expr_test:
  - eval_time: 1m
    expr: ALERTS{alertstate="firing"}
    exp_samples: []
  - eval_time: 2m
    expr: ALERTS{alertstate="firing"}
    exp_samples:
    - {value: 1, labels: 'ALERTS{alertname="BallastQuorumLost", alertstate="firing", severity="critical", namespace="shop", group="db"}'}
  - eval_time: 31m
    expr: ALERTS{alertstate="firing"}
    exp_samples:
    - {value: 1, labels: 'ALERTS{alertname="BallastQuorumLost", alertstate="firing", severity="critical", namespace="shop", group="db"}'}
    - {value: 1, labels: 'ALERTS{alertname="BallastGroupDegraded", alertstate="firing", severity="warning", namespace="shop", group="db"}'}
- name: lasting conditions, but none that the user chose
  interval: 1m
  input_series:
  - {series: 'ballast_leader', values: 1x600}
  - {series: 'ballast_group_condition{namespace="shop", group="db", condition="Quorate", status="unknown", reason="StateUnknown"}', values: 1x70}
  - {series: 'ballast_group_condition{namespace="shop", group="db", condition="DomainTolerant", status="false", reason="DomainTooImportant"}', values: 1x70}
  - {series: 'ballast_group_condition{namespace="shop", group="db", condition="Guarded", status="false", reason="NamespaceNotEnabled"}', values: 1x70}
  - {series: 'ballast_group_condition{namespace="shop", group="trial", condition="Guarded", status="false", reason="WarnOnly"}', values: 1x70}
  - {series: 'ballast_group_condition{namespace="shop", group="single", condition="DomainTolerant", status="false", reason="Fragile"}', values: 1x70}
  promql_expr_test:
  - eval_time: 9m
    expr: ALERTS{alertstate="firing"}
    exp_samples: []
  - eval_time: 61m
    expr: ALERTS{alertstate="firing"}
    exp_samples:
    - {value: 1, labels: 'ALERTS{alertname="BallastQuorumUnknown", alertstate="firing", severity="warning", namespace="shop", group="db"}'}
    - {value: 1, labels: 'ALERTS{alertname="BallastGroupConcentrated", alertstate="firing", severity="warning", namespace="shop", group="db"}'}
    - {value: 1, labels: 'ALERTS{alertname="BallastGroupUnguarded", alertstate="firing", severity="warning", namespace="shop", group="db"}'}
- name: a drain that keeps waiting
  interval: 1m
  input_series:
  - {series: 'ballast_leader', values: 1x600}
  - {series: 'ballast_eviction_wait_seconds{namespace="shop", group="db", pod="db-1"}', values: 0+60x20}
  promql_expr_test:
  - eval_time: 15m
    expr: ALERTS{alertstate="firing"}
    exp_samples: []
  - eval_time: 16m
    expr: ALERTS{alertstate="firing"}
    exp_samples:
    - {value: 1, labels: 'ALERTS{alertname="BallastDrainBlocked", alertstate="firing", severity="warning", namespace="shop", group="db", pod="db-1"}'}
- name: a claim that was deleted under its pod
  interval: 1m
  input_series:
  - {series: 'ballast_leader', values: 1x600}
  - {series: 'ballast_group_condition{namespace="shop", group="db", condition="ClaimsKept", status="false"}', values: 1x20}
  promql_expr_test:
  - eval_time: 4m
    expr: ALERTS{alertstate="firing"}
    exp_samples: []
  - eval_time: 6m
    expr: ALERTS{alertstate="firing"}
    exp_samples:
    - {value: 1, labels: 'ALERTS{alertname="BallastClaimTerminating", alertstate="firing", severity="critical", namespace="shop", group="db"}'}
- name: a rollout that keeps waiting, in a group that no node suits
  interval: 1m
  input_series:
  - {series: 'ballast_leader', values: 1x600}
  - {series: 'ballast_delete_wait_seconds{namespace="shop", group="db", pod="db-1"}', values: 0+60x20}
  - {series: 'ballast_group_condition{namespace="shop", group="db", condition="Placeable", status="false"}', values: 1x20}
  promql_expr_test:
  - eval_time: 14m
    expr: ALERTS{alertstate="firing"}
    exp_samples: []
  - eval_time: 16m
    expr: ALERTS{alertstate="firing"}
    exp_samples:
    - {value: 1, labels: 'ALERTS{alertname="BallastRolloutBlocked", alertstate="firing", severity="warning", namespace="shop", group="db", pod="db-1"}'}
    - {value: 1, labels: 'ALERTS{alertname="BallastGroupUnplaceable", alertstate="firing", severity="warning", namespace="shop", group="db"}'}
- name: a stuck switchover and a primary that stays away, unless it was told to
  interval: 1m
  input_series:
  - {series: 'ballast_leader', values: 1x600}
  - {series: 'ballast_group_condition{namespace="shop", group="db", condition="PrimaryPlaced", status="false", reason="Stuck"}', values: 1x70}
  - {series: 'ballast_group_condition{namespace="shop", group="slow", condition="PrimaryPlaced", status="false", reason="Lagging"}', values: 1x70}
  - {series: 'ballast_group_condition{namespace="shop", group="trial", condition="PrimaryPlaced", status="false", reason="ReportOnly"}', values: 1x70}
  promql_expr_test:
  - eval_time: 61m
    expr: ALERTS{alertstate="firing"}
    exp_samples:
    - {value: 1, labels: 'ALERTS{alertname="BallastSwitchoverStuck", alertstate="firing", severity="critical", namespace="shop", group="db"}'}
    - {value: 1, labels: 'ALERTS{alertname="BallastPrimaryMisplaced", alertstate="firing", severity="warning", namespace="shop", group="slow"}'}
- name: a silent agent among other silent targets, and a guard
  interval: 1m
  input_series:
  - {series: 'ballast_leader', values: 1x600}
  - {series: 'up{job="pods", instance="agent"}', values: 1x5 0x30}
  - {series: 'up{job="pods", instance="other"}', values: 0x35}
  - {series: 'ballast_agent_claim_watches{job="pods", instance="agent"}', values: '3x5 stale'}
  - {series: 'ballast_guard_ready{instance="cp1"}', values: 1x5 0x30}
  promql_expr_test:
  - eval_time: 12m
    expr: ALERTS{alertstate="firing"}
    exp_samples: []
  - eval_time: 20m
    expr: ALERTS{alertstate="firing"}
    exp_samples:
    - {value: 1, labels: 'ALERTS{alertname="BallastAgentDown", alertstate="firing", severity="warning", job="pods", instance="agent"}'}
    - {value: 1, labels: 'ALERTS{alertname="BallastEtcdMemberUnhealthy", alertstate="firing", severity="warning", instance="cp1"}'}
- name: volumes that fill, unless the agent will grow them
  interval: 1m
  input_series:
  - {series: 'ballast_leader', values: 1x600}
  - {series: 'ballast_volume_capacity_bytes{namespace="shop", persistentvolumeclaim="fixed"}', values: 1000x400}
  - {series: 'ballast_volume_available_bytes{namespace="shop", persistentvolumeclaim="fixed"}', values: 450-1x400}
  - {series: 'ballast_volume_capacity_bytes{namespace="shop", persistentvolumeclaim="growing"}', values: 1000x400}
  - {series: 'ballast_volume_available_bytes{namespace="shop", persistentvolumeclaim="growing"}', values: 450-1x400}
  - {series: 'ballast_volume_capacity_bytes{namespace="shop", persistentvolumeclaim="capped"}', values: 1000x400}
  - {series: 'ballast_volume_available_bytes{namespace="shop", persistentvolumeclaim="capped"}', values: 450-1x400}
  - {series: 'ballast_volume_limit_bytes{namespace="shop", persistentvolumeclaim="growing"}', values: 4000x400}
  - {series: 'ballast_volume_limit_bytes{namespace="shop", persistentvolumeclaim="capped"}', values: 1024x400}
  - {series: 'ballast_volume_resize_state{namespace="shop", persistentvolumeclaim="growing", state="ok"}', values: 1x400}
  - {series: 'ballast_volume_resize_state{namespace="shop", persistentvolumeclaim="capped", state="ok"}', values: 1x400}
  - {series: 'ballast_volume_capacity_bytes{namespace="shop", persistentvolumeclaim="still"}', values: 1000x400}
  - {series: 'ballast_volume_available_bytes{namespace="shop", persistentvolumeclaim="still"}', values: 100x400}
  promql_expr_test:
  - eval_time: 100m
    expr: ALERTS{alertstate="firing"}
    exp_samples: []
  - eval_time: 120m
    expr: ALERTS{alertstate="firing"}
    exp_samples:
    - {value: 1, labels: 'ALERTS{alertname="BallastVolumeFillingUp", alertstate="firing", severity="warning", namespace="shop", persistentvolumeclaim="fixed", resource="bytes"}'}
    - {value: 1, labels: 'ALERTS{alertname="BallastVolumeFillingUp", alertstate="firing", severity="warning", namespace="shop", persistentvolumeclaim="capped", resource="bytes"}'}
  - eval_time: 270m
    expr: ALERTS{alertstate="firing"}
    exp_samples:
    - {value: 1, labels: 'ALERTS{alertname="BallastVolumeFillingUp", alertstate="firing", severity="warning", namespace="shop", persistentvolumeclaim="fixed", resource="bytes"}'}
    - {value: 1, labels: 'ALERTS{alertname="BallastVolumeFillingUp", alertstate="firing", severity="warning", namespace="shop", persistentvolumeclaim="capped", resource="bytes"}'}
    - {value: 1, labels: 'ALERTS{alertname="BallastVolumeAlmostFull", alertstate="firing", severity="critical", namespace="shop", persistentvolumeclaim="fixed", resource="bytes"}'}
    - {value: 1, labels: 'ALERTS{alertname="BallastVolumeAlmostFull", alertstate="firing", severity="critical", namespace="shop", persistentvolumeclaim="capped", resource="bytes"}'}
- name: inodes run out, but not on a filesystem that counts none
  interval: 1m
  input_series:
  - {series: 'ballast_leader', values: 1x600}
  - {series: 'ballast_volume_inodes{namespace="shop", persistentvolumeclaim="mail"}', values: 1000x20}
  - {series: 'ballast_volume_inodes_free{namespace="shop", persistentvolumeclaim="mail"}', values: 10x20}
  - {series: 'ballast_volume_inodes{namespace="shop", persistentvolumeclaim="btrfs"}', values: 0x20}
  - {series: 'ballast_volume_inodes_free{namespace="shop", persistentvolumeclaim="btrfs"}', values: 0x20}
  promql_expr_test:
  - eval_time: 15m
    expr: ALERTS{alertstate="firing"}
    exp_samples:
    - {value: 1, labels: 'ALERTS{alertname="BallastVolumeAlmostFull", alertstate="firing", severity="critical", namespace="shop", persistentvolumeclaim="mail", resource="inodes"}'}
- name: a claim that reaches its limit this week, and a scheduler that is not Ready
  interval: 1m
  input_series:
  - {series: 'ballast_leader', values: 1x600}
  - {series: 'ballast_volume_time_until_limit_seconds{namespace="shop", persistentvolumeclaim="soon"}', values: 500000x70}
  - {series: 'ballast_volume_time_until_limit_seconds{namespace="shop", persistentvolumeclaim="later"}', values: 700000x70}
  - {series: 'kube_pod_container_status_ready{namespace="ballast-system", pod="ballast-extender-1", container="scheduler"}', values: 0x70}
  - {series: 'kube_pod_container_status_ready{namespace="airflow", pod="airflow-1", container="scheduler"}', values: 0x70}
  promql_expr_test:
  - eval_time: 65m
    expr: ALERTS{alertstate="firing"}
    exp_samples:
    - {value: 1, labels: 'ALERTS{alertname="BallastVolumeNearLimit", alertstate="firing", severity="warning", namespace="shop", persistentvolumeclaim="soon"}'}
    - {value: 1, labels: 'ALERTS{alertname="BallastSchedulerNotReady", alertstate="firing", severity="critical", namespace="ballast-system", pod="ballast-extender-1"}'}
- name: claims that cannot grow or cannot be measured
  interval: 1m
  input_series:
  - {series: 'ballast_leader', values: 1x600}
  - {series: 'ballast_volume_cannot_grow{namespace="shop", persistentvolumeclaim="data"}', values: 1x20}
  - {series: 'ballast_volume_resize_state{namespace="shop", persistentvolumeclaim="data", state="quota"}', values: 1x20}
  - {series: 'ballast_volume_resize_state{namespace="shop", persistentvolumeclaim="slow", state="expanding"}', values: 1x20}
  - {series: 'ballast_volume_unmeasurable{namespace="shop", persistentvolumeclaim="nfs", reason="hung"}', values: 1x20}
  - {series: 'ballast_volume_unmeasurable{namespace="shop", persistentvolumeclaim="local", reason="host_path"}', values: 1x20}
  promql_expr_test:
  - eval_time: 1m
    expr: ALERTS{alertstate="firing"}
    exp_samples: []
  - eval_time: 16m
    expr: ALERTS{alertstate="firing"}
    exp_samples:
    - {value: 1, labels: 'ALERTS{alertname="BallastVolumeCannotGrow", alertstate="firing", severity="critical", namespace="shop", persistentvolumeclaim="data"}'}
    - {value: 1, labels: 'ALERTS{alertname="BallastVolumeResizeBlocked", alertstate="firing", severity="warning", namespace="shop", persistentvolumeclaim="data", state="quota"}'}
    - {value: 1, labels: 'ALERTS{alertname="BallastVolumeUnmeasurable", alertstate="firing", severity="warning", namespace="shop", persistentvolumeclaim="nfs", reason="hung"}'}
