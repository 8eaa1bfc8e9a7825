{{/* Matches the extender's own writes, and works out what they change. More variables may follow. */}}
{{- define "ballast.extenderChanges" -}}
matchConditions:
- name: extender
  expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "ballast.fullname" . }}-extender'
variables:
# As plain maps, so that a field which Kubernetes adds later is covered too.
- {name: new, expression: dyn(object)}
- {name: old, expression: dyn(oldObject)}
- {name: after, expression: "variables.new.metadata.?annotations.orValue({})"}
- {name: before, expression: "variables.old.metadata.?annotations.orValue({})"}
- name: changed
  expression: >-
    variables.after.filter(key, !(key in variables.before) || variables.before[key] != variables.after[key]) +
    variables.before.filter(key, !(key in variables.after))
- name: onlyAnnotations
  expression: >-
    variables.new.spec == variables.old.spec &&
    [[variables.old.metadata, variables.new.metadata], [variables.new.metadata, variables.old.metadata]].all(pair,
      pair[0].all(key, key in ['annotations', 'managedFields', 'resourceVersion', 'generation'] ||
        (key in pair[1] && pair[0][key] == pair[1][key])))
{{- end -}}

{{- if and .Values.extender.enabled .Values.extender.admissionPolicy.enabled }}
{{- $name := printf "%s-extender" (include "ballast.fullname" .) }}
{{- $labels := include "ballast.labels" (list . "extender") }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [persistentvolumeclaims]}
  {{- include "ballast.extenderChanges" . | nindent 2 }}
  - name: settings
    expression: >-
      ['storage_limit', 'threshold', 'inodes-threshold', 'increase', 'initial-resize-group-by'].map(name, 'resize.topolvm.io/' + name) +
      ['lead-time', 'min-increase', 'min-size', 'round-to', 'cooldown', 'min-free-inodes'].map(name, 'ballast.dev/' + name)
  - {name: inherited, expression: "variables.before[?'ballast.dev/inherited'].orValue('').split(',')"}
  # The settings that no person has given a value on this claim.
  - name: free
    expression: >-
      variables.settings.filter(key, !variables.before[?key].orValue('').matches('[!-~]') ||
        (key + '=' + variables.before[key]) in variables.inherited)
  # The scheduler shares the account, and notes where a volume is to be made.
  - name: onAnyClaim
    expression: "['ballast.dev/guarded'{{ if .Values.scheduler.enabled }}, 'volume.kubernetes.io/selected-node'{{ end }}]"
  validations:
  - message: the Ballast extender may change nothing in a claim but its annotations
    expression: variables.onlyAnnotations
  - message: the Ballast extender may change only volume settings, and none that a person has set on the claim
    expression: >-
      variables.changed.all(key, key in variables.free || key in variables.onAnyClaim ||
        key in ['ballast.dev/inherited', 'ballast.dev/siblings-size']) &&
      variables.after[?'ballast.dev/inherited'].orValue('').split(',').all(entry,
        entry == '' || entry in variables.inherited || entry.split('=')[0] in variables.free)
  - message: the Ballast extender may annotate only a claim that is named like a StatefulSet's
    expression: >-
      variables.old.metadata.name.matches('.-.+-[0-9]+$') || variables.changed.all(key, key in variables.onAnyClaim)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-pods
  labels:
    {{- $labels | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods]}
  {{- include "ballast.extenderChanges" . | nindent 2 }}
  validations:
  - message: the Ballast extender may change nothing in a pod but its annotations
    expression: variables.onlyAnnotations
  - message: the Ballast extender may change only the annotations that it keeps on a pod
    expression: >-
      variables.changed.all(key, key in ['karpenter.sh/do-not-disrupt', 'cluster-autoscaler.kubernetes.io/safe-to-evict'] +
        ['guarded', 'retry-delete', 'retry-scheduling', 'autoscaler-signals'].map(name, 'ballast.dev/' + name))
{{- range list $name (printf "%s-pods" $name) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ . }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  policyName: {{ . }}
  validationActions: [Deny]
{{- end }}
{{- end }}
