{{- $fullname := include "ballast.fullname" . }}
{{- if .Values.priorityClasses.system.create }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ $fullname }}-system
  labels:
    {{- include "ballast.labels" (list . "priority") | nindent 4 }}
value: {{ int64 .Values.priorityClasses.system.value }}
description: Ballast's own pods.
{{- end }}
{{- if and .Values.extender.enabled .Values.priorityClasses.member.create }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ $fullname }}-member
  labels:
    {{- include "ballast.labels" (list . "priority") | nindent 4 }}
  annotations:
    # Workloads name it, and could create no more pods if an uninstall took it away.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false
value: {{ int64 .Values.priorityClasses.member.value }}
preemptionPolicy: {{ .Values.priorityClasses.member.preemptionPolicy }}
description: Members of clustered applications, which ordinary pods must not preempt.
{{- end }}
