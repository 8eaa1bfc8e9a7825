{{- if and .Values.extender.enabled .Values.scheduler.enabled }}
{{- $fullname := include "ballast.fullname" . }}
{{- $labels := include "ballast.labels" (list . "extender") }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $fullname }}-scheduler
  namespace: {{ .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
data:
  scheduler.yaml: |
    {{- include "ballast.schedulerConfiguration" . | nindent 4 }}
{{- range list "kube-scheduler" "volume-scheduler" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $fullname }}-{{ . }}
  labels:
    {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:{{ . }}"}
subjects:
- {kind: ServiceAccount, name: {{ $fullname }}-extender, namespace: {{ $.Release.Namespace }}}
{{- end }}
{{- end }}
