{{- if .Values.monitoring.alerts.enabled }}
{{- $settings := .Values.monitoring.alerts }}
{{- $groups := list }}
{{- $unknown := deepCopy $settings.overrides }}
{{- range $group := (.Files.Get "alerts.yaml" | fromYaml).groups }}
  {{- $rules := list }}
  {{- range $rule := $group.rules }}
    {{- $override := get $settings.overrides ($rule.alert | default "") | default dict }}
    {{- if $rule.alert }}
      {{- $_ := unset $unknown $rule.alert }}
      {{- $_ = set $rule.annotations "runbook_url" (printf "%s#%s" $settings.runbookUrl (lower $rule.alert)) }}
      {{- $_ = mergeOverwrite $rule (dict "labels" (deepCopy $settings.ruleLabels)) (omit $override "enabled") }}
    {{- end }}
    {{- if dig "enabled" true $override }}
      {{- $rules = append $rules $rule }}
    {{- end }}
  {{- end }}
  {{- if (get $.Values (trimPrefix "ballast-" $group.name)).enabled }}
    {{- $groups = append $groups (dict "name" $group.name "rules" $rules) }}
  {{- end }}
{{- end }}
{{- with keys $unknown }}
  {{- fail (printf "monitoring.alerts.overrides: there is no alert named %s" (join ", " .)) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "ballast.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "ballast.labels" (list . "monitoring") | nindent 4 }}
    {{- with $settings.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    {{- toYaml $groups | nindent 2 }}
{{- end }}
