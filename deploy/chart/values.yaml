# Replaces the prefix of every object's name.
fullnameOverride: ""
# Labels for every object.
commonLabels: {}

# One image holds every Ballast program. Build it with deploy/image/build or the Dockerfile.
image:
  repository: localhost/ballast
  # Default: the chart's appVersion.
  tag: ""
  # Such as sha256:1f2e...; wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# debug, info, warn or error.
logLevel: info

# Placement, the eviction gate and switchovers. Switch it off to install the agent alone.
extender:
  enabled: true
  replicas: 2
  # Namespaces where the extender may read a Secret that a ReplicaGroup names (etcd certificates, Patroni passwords).
  secretNamespaces: []
  # Where the extender may evict pods, which a class's repair and rollout need.
  evict:
    namespaces: []
    everywhere: false
  # A ValidatingAdmissionPolicy that lets the extender's account copy volume settings to claims, and nothing else.
  admissionPolicy:
    enabled: true
  # For clusters whose API server cannot reach pod addresses, such as EKS with another CNI.
  hostNetwork: false
  ports:
    scheduler: 8888
    # On a private GKE cluster use 10250, which its firewall lets the control plane reach.
    webhook: 9443
    metrics: 8080
  resources:
    requests: {cpu: 50m, memory: 128Mi}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  affinity: {}
  # Default: different nodes, and different zones where possible.
  topologySpreadConstraints: []
  # Default: the chart's own class, priorityClasses.system.
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  serviceAccount:
    annotations: {}
  podDisruptionBudget:
    enabled: true
  extraArgs: []

# The stock kube-scheduler beside each extender. Switch it off for extender-only mode.
scheduler:
  enabled: true
  # What members get as their spec.schedulerName.
  name: ballast-scheduler
  image:
    repository: registry.k8s.io/kube-scheduler
    # Default: the cluster's version, as of the last helm install or upgrade. Patch 0 if Helm is told none.
    tag: ""
    digest: ""
    pullPolicy: IfNotPresent
  port: 10269
  resources:
    requests: {cpu: 100m, memory: 128Mi}
  extraArgs: []

# With scheduler.enabled false, your own scheduler calls the extender over mutual TLS.
extenderOnly:
  # Holds tls.crt and tls.key to serve, and the ca.crt that signed the scheduler's client certificate.
  # deploy/scheduler/connect makes it.
  tlsSecret: ballast-scheduler-tls
  # The scheduler that members are handed to. Empty leaves them with the one they name.
  schedulerName: ""
  # A fixed address for the Service, for schedulers that cannot use cluster DNS.
  clusterIP: ""

webhooks:
  # Marks members and hands them to the scheduler.
  pod: {enabled: true, failurePolicy: Ignore, timeoutSeconds: 5}
  # Checks the placement rule again, whichever scheduler chose.
  binding: {enabled: true, failurePolicy: Ignore, timeoutSeconds: 5}
  # The drain gate. With Ignore, drains go unchecked while Ballast is down.
  eviction: {enabled: true, failurePolicy: Fail, timeoutSeconds: 10}
  # Deletes of pods and claims, restarts, rollouts and scale-downs. A hung Ballast holds one up for this timeout at most.
  # Whatever the failurePolicy, the delete or restart of a Ready member, and the delete of a member's claim, are
  # refused while Ballast does not answer.
  delete: {enabled: true, failurePolicy: Ignore, timeoutSeconds: 3}
  scale: {enabled: true, failurePolicy: Ignore, timeoutSeconds: 3}
  # Starts a new claim at the size of its siblings or its initial-resize-group-by group, and keeps a grown claim's size
  # when an old manifest is applied. Whatever the failurePolicy, an outage refuses no new claim without that annotation.
  claim: {enabled: true, failurePolicy: Ignore, timeoutSeconds: 5}
  # A ConfigMap with the ca.crt that signed the API server's client certificate. Other callers are then refused.
  clientCAConfigMap: ""
  certificate:
    # extender: it makes and rotates its own. cert-manager: a Certificate. secret: existingSecret and caBundle.
    source: extender
    # For cert-manager. Default: a private CA that the chart sets up.
    issuerRef: {}
    # For secret: a kubernetes.io/tls Secret that is valid for <fullname>-webhook.<namespace>.svc, and its CA as PEM.
    existingSecret: ""
    caBundle: ""

# Volume metrics and growth. Its namespace must allow hostPath (Pod Security level "privileged").
agent:
  enabled: true
  # default (kubeadm, k3s, RKE2, Talos, EKS, GKE, AKS), k0s or microk8s.
  kubeletPreset: default
  # Any other kubelet root; wins over the preset.
  kubeletRoot: ""
  # "on", dry-run or "off". Quote on and off, which YAML reads as booleans.
  resize: "on"
  interval: 1s
  # Grow claims only in these namespaces. Default: all.
  namespaces: []
  # Treat every StorageClass as if it had resize.topolvm.io/enabled.
  noAnnotationCheck: false
  # A ValidatingAdmissionPolicy that lets the agent's account grow opted-in claims, and nothing else.
  admissionPolicy:
    enabled: true
  ports:
    metrics: 8080
  resources:
    requests: {cpu: 10m, memory: 32Mi}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations:
  - operator: Exists
  affinity: {}
  # Default: the chart's own class, priorityClasses.system.
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    # The kubelet's pod folders are root:root with mode 0750.
    runAsGroup: 0
    seccompProfile: {type: RuntimeDefault}
  serviceAccount:
    annotations: {}
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 10%}
  extraArgs: []

# Refuses a drain of a control-plane node that would cost static etcd its quorum. See docs/etcd-guard.md.
# Its namespace must allow hostPath and the host's network (Pod Security level "privileged").
guard:
  enabled: false
  # kubeadm or openshift: which nodes run etcd, and where its certificates are.
  preset: kubeadm
  # How long a member must be healthy before it counts again.
  settle: 10s
  # Let one of two voters go, although etcd stops until it returns.
  allowFragileDrain: false
  etcd:
    # The member on the guard's own node. Default: the preset's. $(NODE_IP) and $(NODE_NAME) are filled in.
    urls: []
    # Files on the host, in place of the preset's.
    caFile: ""
    certFile: ""
    keyFile: ""
    # Or a Secret with ca.crt, tls.crt and tls.key. The guards then mount nothing from the host and are not root.
    tlsSecret: ""
    # Ask the other members too, which shows a dead node long before Kubernetes does.
    checkPeers: true
  ports:
    # On the host.
    metrics: 9986
  resources:
    requests: {cpu: 10m, memory: 24Mi}
  # The nodes that run etcd. Default: the preset's.
  nodeSelector: {}
  # Each must name its key: a guard that tolerated everything would return to a cordoned node.
  tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
  - {key: node-role.kubernetes.io/master, operator: Exists}
  - {key: node-role.kubernetes.io/etcd, operator: Exists}
  - {key: CriticalAddonsOnly, operator: Exists}
  - {key: node.kubernetes.io/not-ready, operator: Exists}
  - {key: node.kubernetes.io/unreachable, operator: Exists}
  - {key: node.kubernetes.io/network-unavailable, operator: Exists}
  - {key: node.kubernetes.io/memory-pressure, operator: Exists}
  - {key: node.kubernetes.io/disk-pressure, operator: Exists}
  - {key: node.kubernetes.io/pid-pressure, operator: Exists}
  # The kubelet spares this class when its node runs short, and a node without its guard can be drained unchecked.
  priorityClassName: system-cluster-critical
  podAnnotations: {}
  podLabels: {}
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  serviceAccount:
    annotations: {}
  extraArgs: []

priorityClasses:
  # <fullname>-system, for Ballast's own pods.
  system: {create: true, value: 1000000000}
  # <fullname>-member, for your databases. The default scheduler preempts without asking Ballast, but only lower priorities.
  member: {create: true, value: 100000000, preemptionPolicy: PreemptLowerPriority}

# Limits who can connect to Ballast's pods. Each list holds NetworkPolicy peers; an empty one admits any source.
networkPolicy:
  enabled: false
  # The API server, usually as an ipBlock.
  webhookFrom: []
  # Your scheduler, in extender-only mode.
  schedulerFrom: []
  metricsFrom: []

monitoring:
  # prometheus.io/scrape and prometheus.io/port on the pods.
  scrapeAnnotations: true
  # Needs the Prometheus Operator.
  podMonitor:
    enabled: false
    interval: 30s
    labels: {}
  # A PrometheusRule made from alerts.yaml. Needs the Prometheus Operator.
  alerts:
    enabled: false
    # On the PrometheusRule, for your Prometheus to select it by.
    labels: {}
    # On every alert, for routing.
    ruleLabels: {}
    # Where your people read docs/troubleshooting.md.
    runbookUrl: docs/troubleshooting.md
    # By alert: enabled, expr, for, labels, annotations. Such as {BallastGroupDegraded: {for: 2h}}.
    overrides: {}
  # A ConfigMap with dashboard.json, for Grafana's sidecar.
  dashboard:
    enabled: false
    # Default: the release's.
    namespace: ""
    labels: {grafana_dashboard: "1"}
