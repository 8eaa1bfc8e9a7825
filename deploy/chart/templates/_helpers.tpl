{{- define "ballast.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-ballast" .Release.Name) (contains "ballast" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 40 | trimSuffix "-" -}}
{{- end -}}

{{/* These three take (list $ COMPONENT). */}}
{{- define "ballast.selectorLabels" -}}
app.kubernetes.io/name: ballast
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "ballast.labels" -}}
{{- $root := first . -}}
{{ include "ballast.selectorLabels" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- with $root.Values.commonLabels }}
{{ toYaml . }}
{{- end }}
{{- end -}}

{{- define "ballast.podMetadata" -}}
{{- $root := first . -}}
{{- $values := get $root.Values (last .) -}}
labels:
  {{- include "ballast.labels" . | nindent 2 }}
  {{- with $values.podLabels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
annotations:
  kubectl.kubernetes.io/default-container: {{ last . }}
  {{- if $root.Values.monitoring.scrapeAnnotations }}
  prometheus.io/scrape: "true"
  prometheus.io/port: {{ $values.ports.metrics | quote }}
  {{- end }}
  {{- with $values.podAnnotations }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end -}}

{{/* The part of a pod's spec that every component shares. Takes (list $ COMPONENT). */}}
{{- define "ballast.podSpec" -}}
{{- $root := first . -}}
{{- $values := get $root.Values (last .) -}}
{{- $fullname := include "ballast.fullname" $root -}}
serviceAccountName: {{ $fullname }}-{{ last . }}
enableServiceLinks: false
{{- if $values.priorityClassName }}
priorityClassName: {{ $values.priorityClassName }}
{{- else if $root.Values.priorityClasses.system.create }}
priorityClassName: {{ $fullname }}-system
{{- end }}
{{- $security := $values.podSecurityContext }}
{{- if $root.Capabilities.APIVersions.Has "security.openshift.io/v1" }}
{{- if eq (last .) "agent" }}
{{- $security = merge (deepCopy $security) (dict "seLinuxOptions" (dict "type" "spc_t")) }}
{{- else }}
{{- /* OpenShift picks both from the namespace's range. */}}
{{- $security = omit $security "runAsUser" "runAsGroup" }}
{{- end }}
{{- end }}
{{- $fields := dict "imagePullSecrets" $root.Values.imagePullSecrets "securityContext" $security }}
{{- range $field, $value := merge $fields (pick $values "nodeSelector" "tolerations" "affinity") }}
{{- if $value }}
{{ $field }}:
  {{- toYaml $value | nindent 2 }}
{{- end }}
{{- end }}
{{- end -}}

{{/* Takes (list IMAGE_VALUES DEFAULT_TAG). */}}
{{- define "ballast.imageReference" -}}
{{- $image := first . -}}
{{- if $image.digest -}}
{{ $image.repository }}@{{ $image.digest }}
{{- else -}}
{{ $image.repository }}:{{ $image.tag | default (last .) }}
{{- end -}}
{{- end -}}

{{- define "ballast.image" -}}
{{ include "ballast.imageReference" (list .Values.image .Chart.AppVersion) }}
{{- end -}}

{{- define "ballast.containerSecurityContext" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities:
  drop: [ALL]
{{- end -}}

{{/* A rule for a role. No narrower constraint allows a hostPath together with a seccomp profile. */}}
{{- define "ballast.hostAccessOnOpenShift" -}}
{{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
- apiGroups: [security.openshift.io]
  resources: [securitycontextconstraints]
  resourceNames: [privileged]
  verbs: [use]
{{- end }}
{{- end -}}

{{- define "ballast.probes" -}}
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  periodSeconds: 2
  timeoutSeconds: 2
{{- end -}}

{{- define "ballast.webhookSecret" -}}
{{- with .Values.webhooks.certificate -}}
{{- if eq .source "secret" -}}
{{ required "webhooks.certificate.source is secret, so set webhooks.certificate.existingSecret" .existingSecret }}
{{- else if eq .source "cert-manager" -}}
{{ include "ballast.fullname" $ }}-webhook-cert-manager
{{- else -}}
{{ include "ballast.fullname" $ }}-webhook-tls
{{- end -}}
{{- end -}}
{{- end -}}

{{- define "ballast.kubeletRoot" -}}
{{- $presets := dict "default" "/var/lib/kubelet" "k0s" "/var/lib/k0s/kubelet" "microk8s" "/var/snap/microk8s/common/var/lib/kubelet" -}}
{{- .Values.agent.kubeletRoot | default (get $presets .Values.agent.kubeletPreset) | clean -}}
{{- end -}}
