{{- if .Values.networkPolicy.enabled }}
{{- range $component := list "extender" "agent" }}
{{- if (get $.Values $component).enabled }}
{{- $ports := list "metrics" }}
{{- if eq $component "extender" }}
{{- $ports = concat $ports (ternary (list "webhook") (list "webhook" "scheduler") $.Values.scheduler.enabled) }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "ballast.fullname" $ }}-{{ $component }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "ballast.labels" (list $ $component) | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "ballast.selectorLabels" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
  {{- range $port := $ports }}
  - ports: [{protocol: TCP, port: {{ get (get $.Values $component).ports $port }}}]
    {{- with get $.Values.networkPolicy (printf "%sFrom" $port) }}
    from:
      {{- toYaml . | nindent 6 }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
