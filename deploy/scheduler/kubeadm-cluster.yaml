# The part of kubeadm's ClusterConfiguration that hands /etc/kubernetes/ballast/scheduler.yaml to the scheduler.
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
scheduler:
  extraArgs:
  - {name: config, value: /etc/kubernetes/ballast/scheduler.yaml}
  extraVolumes:
  - name: ballast
    hostPath: /etc/kubernetes/ballast
    mountPath: /etc/kubernetes/ballast
    readOnly: true
    pathType: Directory
