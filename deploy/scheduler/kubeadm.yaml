# The default scheduler of a kubeadm cluster, calling Ballast.
# `connect kubeadm` fills in the capitals.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf
percentageOfNodesToScore: 100
extenders:
# A static pod has no cluster DNS, so this is the Service's address.
- urlPrefix: https://@ADDRESS@
  filterVerb: filter
  prioritizeVerb: prioritize
  preemptVerb: preempt
  weight: 121
  nodeCacheCapable: true
  # This scheduler also places Ballast's own pods. With false, an outage of both would stop all scheduling for good.
  ignorable: true
  enableHTTPS: true
  tlsConfig:
    serverName: "@SERVER_NAME@"
    caData: "@CA@"
    certData: "@CERTIFICATE@"
    keyData: "@KEY@"
