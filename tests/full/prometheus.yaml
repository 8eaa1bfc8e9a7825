# Scrapes Ballast's pods, and the kubelets to compare with. Paths are relative to $LAB.
global: {scrape_interval: 2s, evaluation_interval: 5s}
rule_files: [alerts.yaml]
scrape_configs:
- job_name: pods
  honor_labels: true
  file_sd_configs: [{files: [targets.json]}]
- job_name: kubelet
  scheme: https
  tls_config: {insecure_skip_verify: true}
  static_configs: [{targets: ["10.0.0.11:10250", "10.0.0.12:10250", "10.0.0.13:10250"]}]
  metric_relabel_configs:
  - {action: keep, source_labels: [__name__], regex: kubelet_volume_stats_.*}
