{{- if .Values.monitoring.podMonitor.enabled }}
{{- range $component := list "extender" "agent" "guard" }}
{{- if (get $.Values $component).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "ballast.fullname" $ }}-{{ $component }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "ballast.labels" (list $ $component) | nindent 4 }}
    {{- with $.Values.monitoring.podMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "ballast.selectorLabels" (list $ $component) | nindent 6 }}
  podMetricsEndpoints:
  - port: metrics
    interval: {{ $.Values.monitoring.podMonitor.interval }}
    # The namespace label is the claim's or the group's, not Ballast's own.
    honorLabels: true
    relabelings:
    - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
{{- end }}
{{- end }}
{{- end }}
