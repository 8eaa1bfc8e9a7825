{{- /* The right that repairs and rollouts need. */}}
{{- $evict := .Values.extender.evict }}
{{- if and .Values.extender.enabled (or $evict.everywhere $evict.namespaces) }}
{{- $fullname := include "ballast.fullname" . }}
{{- $labels := include "ballast.labels" (list . "extender") }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $fullname }}-evictor
  labels:
    {{- $labels | nindent 4 }}
rules:
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
{{- range ternary (list "") (uniq $evict.namespaces) $evict.everywhere }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not . }}Cluster{{ end }}RoleBinding
metadata:
  name: {{ $fullname }}-evictor
  {{- with . }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $fullname }}-evictor}
subjects: [{kind: ServiceAccount, name: {{ $fullname }}-extender, namespace: {{ quote $.Release.Namespace }}}]
{{- end }}
{{- end }}
