{{- if .Values.extender.enabled }}
# Service accounts share one priority level. A burst of their evictions fills it, while each waits for Ballast's reads.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ include "ballast.fullname" . }}-extender
  labels:
    {{- include "ballast.labels" (list . "extender") | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: workload-high}
  matchingPrecedence: 1000
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects:
    - kind: ServiceAccount
      serviceAccount: {name: {{ include "ballast.fullname" . }}-extender, namespace: {{ quote .Release.Namespace }}}
    resourceRules:
    - {verbs: [get, list, watch, patch], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}
{{- end }}
