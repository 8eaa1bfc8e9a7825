{{- if .Values.extender.enabled }}
{{- $fullname := include "ballast.fullname" . }}
{{- $labels := include "ballast.labels" (list . "extender") }}
{{- $ownCertificate := eq .Values.webhooks.certificate.source "extender" }}
{{- $account := printf "{kind: ServiceAccount, name: %s-extender, namespace: %q}" $fullname .Release.Namespace }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $fullname }}-extender
  namespace: {{ .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
  {{- with .Values.extender.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $fullname }}-extender
  labels:
    {{- $labels | nindent 4 }}
rules:
- apiGroups: [""]
  resources: [nodes, namespaces, persistentvolumes]
  verbs: [get, list, watch]
# Members' claims are marked, and get their StatefulSet's volume settings. extender-policy.yaml allows no other change.
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [get, list, watch, patch]
# Annotations mark members, wake those that wait, and signal to autoscalers. extender-policy.yaml allows nothing else.
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, patch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [apps]
  resources: [statefulsets]
  verbs: [get, list, watch]
# Read only before a delete is refused, to see whether the pod's workload is going.
- apiGroups: [apps]
  resources: [deployments, replicasets]
  verbs: [get]
# Before a repair: whether a node can attach the member's volumes.
- apiGroups: [storage.k8s.io]
  resources: [csinodes]
  verbs: [get]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch]
# A group's Guarded condition says whether the eviction webhook covers it.
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  verbs: [list, watch]
- apiGroups: [ballast.dev, cozystack.io]
  resources: [schedulingclasses]
  verbs: [get, list, watch]
- apiGroups: [ballast.dev]
  resources: [replicagroups]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [ballast.dev]
  resources: [applicationprofiles]
  verbs: [get, list, watch]
- apiGroups: [ballast.dev]
  resources: [replicagroups/status, applicationprofiles/status]
  verbs: [update, patch]
# A switchover is asked for through the operator's own object.
- apiGroups: [postgresql.cnpg.io]
  resources: [clusters]
  verbs: [get, list, watch]
- apiGroups: [postgresql.cnpg.io]
  resources: [clusters/status]
  verbs: [patch]
- apiGroups: [k8s.mariadb.com]
  resources: [mariadbs]
  verbs: [get, list, watch, patch]
- apiGroups: [psmdb.percona.com]
  resources: [perconaservermongodbs]
  verbs: [get, list, watch, patch]
- apiGroups: [acid.zalan.do]
  resources: [postgresqls]
  verbs: [get, list, watch]
- apiGroups: [postgres-operator.crunchydata.com]
  resources: [postgresclusters]
  verbs: [get, list, watch, patch]
# Whether an autoscaler manages the nodes, and which it means to replace.
- apiGroups: [karpenter.sh]
  resources: [nodepools, nodeclaims]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [cluster-autoscaler-status]
  verbs: [list, watch]
# These say which members a group should have, where no StatefulSet does.
- apiGroups: [core.strimzi.io]
  resources: [strimzipodsets]
  verbs: [get, list, watch]
- apiGroups: [kafka.strimzi.io]
  resources: [kafkas]
  verbs: [get, list, watch]
- apiGroups: [workloads.kubeblocks.io]
  resources: [instancesets]
  verbs: [get, list, watch]
- apiGroups: [apps.kruise.io]
  resources: [statefulsets]
  verbs: [get, list, watch]
- apiGroups: [ceph.rook.io]
  resources: [cephclusters]
  verbs: [get, list, watch]
# Shows at once when an absent kind is installed.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
  - applicationprofiles.ballast.dev
  - replicagroups.ballast.dev
  - schedulingclasses.ballast.dev
  - schedulingclasses.cozystack.io
  - clusters.postgresql.cnpg.io
  - nodepools.karpenter.sh
  - nodeclaims.karpenter.sh
  - mariadbs.k8s.mariadb.com
  - perconaservermongodbs.psmdb.percona.com
  - postgresqls.acid.zalan.do
  - postgresclusters.postgres-operator.crunchydata.com
  - strimzipodsets.core.strimzi.io
  - kafkas.kafka.strimzi.io
  - instancesets.workloads.kubeblocks.io
  - statefulsets.apps.kruise.io
  - cephclusters.ceph.rook.io
  verbs: [watch]
{{- if $ownCertificate }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ $fullname }}]
  verbs: [get, patch]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $fullname }}-extender
  labels:
    {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $fullname }}-extender}
subjects: [{{ $account }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $fullname }}-extender
  namespace: {{ .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
rules:
# RBAC cannot limit create to a name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [ballast-extender{{ if .Values.scheduler.enabled }}, {{ .Values.scheduler.name }}{{ end }}]
  verbs: [get, update, patch]
{{- if $ownCertificate }}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ include "ballast.webhookSecret" . }}]
  verbs: [get, patch]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $fullname }}-extender
  namespace: {{ .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $fullname }}-extender}
subjects: [{{ $account }}]
---
# Bound one namespace at a time, never cluster-wide.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $fullname }}-secret-reader
  labels:
    {{- $labels | nindent 4 }}
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [get]
{{- range .Values.extender.secretNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $fullname }}-secret-reader
  namespace: {{ quote . }}
  labels:
    {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $fullname }}-secret-reader}
subjects: [{{ $account }}]
{{- end }}
{{- end }}
