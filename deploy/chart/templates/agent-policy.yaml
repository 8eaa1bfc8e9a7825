{{- if and .Values.agent.enabled .Values.agent.admissionPolicy.enabled }}
{{- $name := printf "%s-agent" (include "ballast.fullname" .) }}
{{- $labels := include "ballast.labels" (list . "agent") }}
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
  matchConditions:
  - name: agent
    expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}'
  variables:
  # As plain maps, so that a field which Kubernetes adds later is covered too.
  - {name: new, expression: dyn(object)}
  - {name: old, expression: dyn(oldObject)}
  - {name: newAnnotations, expression: "variables.new.metadata.?annotations.orValue({})"}
  - {name: oldAnnotations, expression: "variables.old.metadata.?annotations.orValue({})"}
  - name: ownAnnotations
    expression: >-
      ['resize.topolvm.io/pre_capacity_bytes', 'ballast.dev/last-resize', 'ballast.dev/cannot-grow',
       'ballast.dev/awaited-bytes', 'ballast.dev/awaited-inodes', 'ballast.dev/usage-history']
  - {name: request, expression: quantity(variables.new.spec.resources.requests.storage)}
  - name: growth
    expression: variables.request.compareTo(quantity(variables.old.spec.resources.requests.storage))
  # The agent also reads "10 Gi" and "10gib" as 10Gi.
  - name: typedLimit
    expression: >-
      variables.oldAnnotations[?'resize.topolvm.io/storage_limit'].orValue('').findAll('[!-~]+').join()
  - name: limit
    expression: >-
      variables.typedLimit.matches('(?i)^[+0-9.]+[kmgtpe]ib?$') ?
      variables.typedLimit.find('^[+0-9.]+.').upperAscii() + 'i' : variables.typedLimit
  validations:
  - message: the Ballast agent may only remove its mark from a claim without resize.topolvm.io/storage_limit
    expression: >-
      variables.limit != '' || variables.growth != 0 ||
      variables.newAnnotations.all(key, key in variables.oldAnnotations &&
        variables.newAnnotations[key] == variables.oldAnnotations[key])
  - message: the Ballast agent may not shrink a claim
    expression: variables.growth >= 0
  - message: the Ballast agent may grow a claim only up to its resize.topolvm.io/storage_limit
    # A limit such as 1.1Gi is no whole number of bytes, and is rounded up.
    expression: >-
      variables.growth <= 0 ||
      (isQuantity(variables.limit) && variables.request.sub(1).isLessThan(quantity(variables.limit)))
  - message: the Ballast agent may change nothing in a claim's spec but its storage request
    expression: >-
      [[variables.old.spec, variables.new.spec, dyn('resources')],
       [variables.old.spec.resources, variables.new.spec.resources, dyn('requests')],
       [variables.old.spec.resources.requests, variables.new.spec.resources.requests, dyn('storage')]].all(level,
        size(level[0]) == size(level[1]) &&
        level[0].all(key, key == level[2] || (key in level[1] && level[0][key] == level[1][key])))
  - message: the Ballast agent may change nothing in a claim's metadata but its own annotations
    expression: >-
      [[variables.old.metadata, variables.new.metadata], [variables.new.metadata, variables.old.metadata]].all(pair,
        pair[0].all(key, key in ['annotations', 'managedFields', 'resourceVersion', 'generation'] ||
          (key in pair[1] && pair[0][key] == pair[1][key]))) &&
      [[variables.oldAnnotations, variables.newAnnotations], [variables.newAnnotations, variables.oldAnnotations]].all(pair,
        pair[0].all(key, key in variables.ownAnnotations || (key in pair[1] && pair[0][key] == pair[1][key])))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
