{{- define "ballast.schedulerConfiguration" -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  leaderElect: true
  resourceNamespace: {{ .Release.Namespace | quote }}
  resourceName: {{ .Values.scheduler.name }}
# A sample could leave out the only nodes that a member may use.
percentageOfNodesToScore: 100
profiles:
- schedulerName: {{ .Values.scheduler.name }}
extenders:
- urlPrefix: http://127.0.0.1:{{ .Values.extender.ports.scheduler }}
  filterVerb: filter
  prioritizeVerb: prioritize
  preemptVerb: preempt
  # One step of the extender's score then outweighs all of the default plugins together.
  weight: 121
  nodeCacheCapable: true
  ignorable: false
{{- end -}}

{{- define "ballast.schedulerContainer" -}}
{{- /* Vendors add a suffix, as in v1.34.1-eks-113cf36, that upstream's tags lack. Argo CD may pass no patch. */ -}}
{{- $numbers := regexFind "[0-9]+\\.[0-9]+(\\.[0-9]+)?" .Capabilities.KubeVersion.Version | splitList "." -}}
{{- $version := printf "v%s" (slice (append $numbers "0") 0 3 | join ".") -}}
- name: scheduler
  image: {{ include "ballast.imageReference" (list .Values.scheduler.image $version) | quote }}
  imagePullPolicy: {{ .Values.scheduler.image.pullPolicy }}
  command: [kube-scheduler]
  args:
  - --config=/etc/kubernetes/ballast/scheduler.yaml
  - --secure-port={{ .Values.scheduler.port }}
  - --logging-format=json
  # Spares the chart a RoleBinding in kube-system. Tokens are still checked.
  - --authentication-skip-lookup
  {{- range .Values.scheduler.extraArgs }}
  - {{ quote . }}
  {{- end }}
  ports:
  - {name: kube-scheduler, containerPort: {{ .Values.scheduler.port }}}
  livenessProbe:
    httpGet: {path: /healthz, port: kube-scheduler, scheme: HTTPS}
    timeoutSeconds: 5
    failureThreshold: 6
  readinessProbe:
    {{- /* /healthz is well even while it cannot read the cluster, and binds nothing. /readyz came with 1.31. */}}
    httpGet: {path: {{ ternary "/readyz" "/healthz" (semverCompare ">=1.31.0" $version) }}, port: kube-scheduler, scheme: HTTPS}
    periodSeconds: 2
    timeoutSeconds: 5
  resources:
    {{- toYaml .Values.scheduler.resources | nindent 4 }}
  securityContext:
    {{- include "ballast.containerSecurityContext" . | nindent 4 }}
  volumeMounts:
  - {name: scheduler-configuration, mountPath: /etc/kubernetes/ballast, readOnly: true}
{{- end -}}
