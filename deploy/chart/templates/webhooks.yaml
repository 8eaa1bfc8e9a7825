{{/* The fields that all webhooks share. Takes (list $ NAME), or (list $ NAME ROUTE). */}}
{{- define "ballast.webhook" -}}
{{- $root := first . -}}
{{- $values := get $root.Values.webhooks (last .) -}}
name: {{ index . 1 }}.ballast.dev
admissionReviewVersions: [v1]
sideEffects: NoneOnDryRun
failurePolicy: {{ $values.failurePolicy }}
timeoutSeconds: {{ $values.timeoutSeconds }}
clientConfig:
  service:
    name: {{ include "ballast.fullname" $root }}-webhook
    namespace: {{ $root.Release.Namespace }}
    path: /admit/{{ last . }}
  {{- with $root.Values.webhooks.certificate }}
  {{- if eq .source "secret" }}
  caBundle: {{ required "webhooks.certificate.source is secret, so set webhooks.certificate.caBundle" .caBundle | b64enc }}
  {{- end }}
  {{- end }}
{{- end -}}

{{- define "ballast.enabledNamespaces" -}}
namespaceSelector:
  matchExpressions:
  - {key: ballast.dev/enabled, operator: In, values: ["true"]}
  - {key: kubernetes.io/metadata.name, operator: NotIn, values: [{{ quote .Release.Namespace }}]}
{{- end -}}

{{/* The label is the emergency exit that GitOps does not undo, since it changes nothing that Git holds. */}}
{{- define "ballast.guardedNamespaces" -}}
{{ include "ballast.enabledNamespaces" . }}
  - {key: ballast.dev/suspended, operator: NotIn, values: ["true"]}
{{- end -}}

{{/*
Two webhooks that share some requests. Those that meet `closed`, for an object that Ballast has marked as guarded and
that has no override, fail while it does not answer. The rest follow webhooks.delete.failurePolicy.
*/}}
{{- define "ballast.guardedWebhooks" -}}
{{- range $closed := list true false }}
{{- $name := ternary (printf "member-%s" $.name) $.name $closed }}
{{- $fields := include "ballast.webhook" (list $.root $name "delete") | replace "/admit/delete" $.path }}
- {{ ternary (replace "failurePolicy: Ignore" "failurePolicy: Fail" $fields) $fields $closed | indent 2 | trim }}
  {{- include "ballast.guardedNamespaces" $.root | nindent 2 }}
  matchConditions:
  - name: may-be-refused
    expression: {{ quote $.when }}
  - name: not-cleaning-up
    expression: >-
      !request.userInfo.username.startsWith('system:node:') && !(request.userInfo.username in
      ['namespace-controller', 'generic-garbage-collector', 'pod-garbage-collector', 'node-controller']
      .map(name, 'system:serviceaccount:kube-system:' + name))
  - name: {{ ternary "guarded" "any-other" $closed }}
    expression: >-
      {{ $closed }} == (oldObject.metadata.?annotations[?'ballast.dev/guarded'].hasValue() &&
      !oldObject.metadata.?annotations[?'ballast.dev/allow-disruption-until'].hasValue() &&
      {{ join " && " $.closed }})
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [{{ $.operation }}], resources: [{{ $.resources }}], scope: Namespaced}
{{- end }}
{{- end -}}

{{- define "ballast.webhookMetadata" -}}
name: {{ include "ballast.fullname" . }}
labels:
  {{- include "ballast.labels" (list . "extender") | nindent 2 }}
annotations:
  # AKS would otherwise rewrite each namespaceSelector, and the next server-side apply would conflict with that.
  admissions.enforcer/disabled: "true"
{{- if eq .Values.webhooks.certificate.source "cert-manager" }}
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "ballast.fullname" . }}-webhook
{{- end }}
{{- end -}}

{{- if .Values.extender.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "ballast.fullname" . }}-webhook
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "ballast.labels" (list . "extender") | nindent 4 }}
spec:
  selector:
    {{- include "ballast.selectorLabels" (list . "extender") | nindent 4 }}
  ports:
  - {name: webhook, port: 443, targetPort: {{ .Values.extender.ports.webhook }}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "ballast.webhookMetadata" . | nindent 2 }}
webhooks:
{{- if .Values.webhooks.pod.enabled }}
- {{ include "ballast.webhook" (list . "pod") | indent 2 | trim }}
  # A later webhook, such as Cozystack's, may name the pod's class.
  reinvocationPolicy: IfNeeded
  {{- include "ballast.enabledNamespaces" . | nindent 2 }}
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
{{- end }}
{{- if .Values.webhooks.claim.enabled }}
{{- $grouped := "object.metadata.?annotations[?'resize.topolvm.io/initial-resize-group-by'].hasValue()" }}
- {{ include "ballast.webhook" (list . "claim") | indent 2 | trim }}
  matchConditions:
  - name: grouped-or-lowered
    expression: >-
      request.operation == 'CREATE' ? {{ $grouped }} :
      [object, oldObject].exists(claim, claim.metadata.?annotations[?'resize.topolvm.io/storage_limit'].hasValue()) &&
      object.spec.?resources.?requests.?storage.hasValue() &&
      quantity(object.spec.resources.requests.storage).isLessThan(quantity(oldObject.spec.resources.requests.storage))
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [persistentvolumeclaims], scope: Namespaced}
{{- /* Nothing on a claim says that its StatefulSet has opted in. So this sees those of every set, and never fails closed. */}}
- {{ include "ballast.webhook" (list . "member-claim" "claim") | replace "failurePolicy: Fail" "failurePolicy: Ignore" | indent 2 | trim }}
  matchConditions:
  - name: named-like-a-members
    expression: object.metadata.?name.orValue('').matches('.-.+-[0-9]+$') && !{{ $grouped }}
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [persistentvolumeclaims], scope: Namespaced}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "ballast.webhookMetadata" . | nindent 2 }}
webhooks:
{{- if .Values.webhooks.eviction.enabled }}
- {{ include "ballast.webhook" (list . "eviction") | indent 2 | trim }}
  {{- include "ballast.guardedNamespaces" . | nindent 2 }}
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction], scope: Namespaced}
{{- end }}
{{- if .Values.webhooks.binding.enabled }}
- {{ include "ballast.webhook" (list . "binding") | indent 2 | trim }}
  {{- include "ballast.guardedNamespaces" . | nindent 2 }}
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding, bindings], scope: Namespaced}
{{- end }}
{{- if .Values.webhooks.delete.enabled }}
{{- $running := "!has(oldObject.metadata.deletionTimestamp) && has(oldObject.spec.nodeName)" }}
{{- $ready := "oldObject.?status.?conditions.orValue([]).exists(each, each.type == 'Ready' && each.status == 'True')" }}
{{- $stays := "!oldObject.status.conditions.exists(each, each.type == 'DisruptionTarget' && each.status == 'True')" }}
{{- /* Where all controllers share one name, those that clean up are known by their propagationPolicy. */}}
{{- $planned := "!(request.userInfo.username == 'system:kube-controller-manager' && request.?options.?propagationPolicy.hasValue())" }}
{{- $containers := "(%[1]s.spec.containers + %[1]s.spec.?initContainers.orValue([]).filter(each, each.?restartPolicy.orValue('') == 'Always'))" }}
{{- $newImage := printf "%s.map(each, each.image) != %s.map(each, each.image)" (printf $containers "object") (printf $containers "oldObject") }}
{{- $restarts := printf "%s.exists(each, each.?resizePolicy.orValue([]).exists(policy, policy.restartPolicy == 'RestartContainer'))" (printf $containers "object") }}
{{- include "ballast.guardedWebhooks" (dict "root" . "name" "delete" "path" "/admit/delete" "operation" "DELETE" "resources" "pods"
      "when" $running "closed" (list $ready $stays $planned)) }}
{{- include "ballast.guardedWebhooks" (dict "root" . "name" "claim-delete" "path" "/admit/delete" "operation" "DELETE"
      "resources" "persistentvolumeclaims" "when" "!has(oldObject.metadata.deletionTimestamp)" "closed" (list $planned)) }}
{{- include "ballast.guardedWebhooks" (dict "root" . "name" "restart" "path" "/admit/restart" "operation" "UPDATE"
      "resources" "pods, pods/resize" "when" (printf "%s && (request.?subResource.orValue('') == 'resize' ? %s : %s)" $running $restarts $newImage)
      "closed" (list $ready $stays)) }}
- {{ include "ballast.webhook" (list . "class" "delete") | indent 2 | trim }}
  rules:
  - {apiGroups: [ballast.dev], apiVersions: [v1alpha1], operations: [DELETE], resources: [schedulingclasses], scope: Cluster}
{{- end }}
{{- if .Values.webhooks.scale.enabled }}
- {{ include "ballast.webhook" (list . "scale") | indent 2 | trim }}
  {{- include "ballast.guardedNamespaces" . | nindent 2 }}
  matchConditions:
  - name: loses-ordinals
    expression: >-
      object.?spec.?replicas.orValue(0) < oldObject.?spec.?replicas.orValue(0) ||
      object.?spec.?ordinals.?start.orValue(0) != oldObject.?spec.?ordinals.?start.orValue(0)
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [statefulsets, statefulsets/scale], scope: Namespaced}
{{- end }}
{{- end }}
