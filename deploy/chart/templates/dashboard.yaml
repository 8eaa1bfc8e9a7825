{{- if .Values.monitoring.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "ballast.fullname" . }}-dashboard
  namespace: {{ .Values.monitoring.dashboard.namespace | default .Release.Namespace }}
  labels:
    {{- include "ballast.labels" (list . "monitoring") | nindent 4 }}
    {{- toYaml .Values.monitoring.dashboard.labels | nindent 4 }}
data:
  ballast.json: |
    {{- .Files.Get "dashboard.json" | nindent 4 }}
{{- end }}
