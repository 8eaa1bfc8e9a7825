{{- if .Values.guard.enabled }}
{{- $component := list . "guard" }}
{{- $name := printf "%s-guard" (include "ballast.fullname" .) }}
{{- $guard := .Values.guard }}
{{- $preset := include (printf "ballast.guardPreset.%s" $guard.preset) . | fromYaml }}
{{- $etcd := $preset }}
{{- if $guard.etcd.tlsSecret }}
{{- $etcd = dict "ca" "/etc/ballast/etcd/ca.crt" "cert" "/etc/ballast/etcd/tls.crt" "key" "/etc/ballast/etcd/tls.key" }}
{{- else if or $guard.etcd.caFile $guard.etcd.certFile $guard.etcd.keyFile }}
{{- $etcd = dict "ca" (required "guard.etcd.certFile and keyFile need guard.etcd.caFile" $guard.etcd.caFile) "cert" $guard.etcd.certFile "key" $guard.etcd.keyFile "hostPathType" "File" }}
{{- $_ := set $etcd "hostPaths" (list $etcd.ca $etcd.cert $etcd.key | compact | uniq) }}
{{- end }}
{{- $urls := $guard.etcd.urls | default $preset.urls }}
{{- if not (contains "https://" (join "," $urls)) }}
{{- $etcd = dict }}
{{- end }}
{{- range $guard.tolerations }}
{{- if and (has (.key | default "") (list "" "node.kubernetes.io/unschedulable")) (has (.effect | default "") (list "" "NoSchedule")) }}
{{- fail "guard.tolerations would put a guard back on a cordoned node; name each taint by its key" }}
{{- end }}
{{- end }}
# The guards set spec.replicas here and spec.minAvailable below. The chart states neither, so no upgrade or GitOps
# sync undoes them. Until the budget has its figure, it lets no guard go.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "ballast.labels" $component | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "ballast.selectorLabels" $component | nindent 6 }}
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      {{- include "ballast.podMetadata" $component | nindent 6 }}
    spec:
      {{- include "ballast.podSpec" $component | nindent 6 }}
      {{- if not $guard.nodeSelector }}
      nodeSelector: {{ toJson $preset.nodeSelector }}
      {{- end }}
      hostNetwork: true
      terminationGracePeriodSeconds: 10
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels:
                {{- include "ballast.selectorLabels" $component | nindent 16 }}
      containers:
      - name: guard
        image: {{ include "ballast.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        command: [ballast-guard]
        args:
        - --log-level={{ .Values.logLevel }}
        - --namespace={{ .Release.Namespace }}
        - --name={{ $name }}
        - --pod-name=$(POD_NAME)
        - --metrics-listen=:{{ $guard.ports.metrics }}
        - --settle={{ $guard.settle }}
        - {{ printf "--etcd-urls=%s" (join "," $urls) | quote }}
        {{- range $file := list "ca" "cert" "key" }}
        {{- with get $etcd $file }}
        - {{ printf "--etcd-%s-file=%s" $file . | quote }}
        {{- end }}
        {{- end }}
        {{- if not $guard.etcd.checkPeers }}
        - --skip-peers
        {{- end }}
        {{- if $guard.allowFragileDrain }}
        - --allow-fragile-drain
        {{- end }}
        {{- range $guard.extraArgs }}
        - {{ quote . }}
        {{- end }}
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef: {fieldPath: metadata.name}
        - name: NODE_NAME
          valueFrom:
            fieldRef: {fieldPath: spec.nodeName}
        - name: NODE_IP
          valueFrom:
            fieldRef: {fieldPath: status.hostIP}
        ports:
        - {name: metrics, containerPort: {{ $guard.ports.metrics }}}
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          timeoutSeconds: 5
          failureThreshold: 6
        # Every second of delay here is one in which a failed member still counts.
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          periodSeconds: 1
          timeoutSeconds: 2
          failureThreshold: 1
        resources:
          {{- toYaml $guard.resources | nindent 10 }}
        securityContext:
          {{- include "ballast.containerSecurityContext" . | nindent 10 }}
          {{- with $etcd.seLinuxType }}
          seLinuxOptions: {type: {{ . }}}
          {{- end }}
          {{- if $etcd.hostPaths }}
          # Only root may read etcd's keys on the host.
          runAsUser: 0
          runAsNonRoot: false
          {{- end }}
      {{- if $etcd.hostPaths }}
        volumeMounts:
        {{- range $index, $path := $etcd.hostPaths }}
        - {name: etcd-{{ $index }}, mountPath: {{ quote $path }}, readOnly: true}
        {{- end }}
      volumes:
      {{- range $index, $path := $etcd.hostPaths }}
      - name: etcd-{{ $index }}
        hostPath: {path: {{ quote $path }}, type: {{ $etcd.hostPathType }}}
      {{- end }}
      {{- else if $etcd }}
        volumeMounts:
        - {name: etcd, mountPath: /etc/ballast/etcd, readOnly: true}
      volumes:
      - name: etcd
        secret: {secretName: {{ $guard.etcd.tlsSecret }}}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "ballast.labels" $component | nindent 4 }}
spec:
  # The node of a failed member may be drained, as long as all the others are well.
  unhealthyPodEvictionPolicy: IfHealthyBudget
  selector:
    matchLabels:
      {{- include "ballast.selectorLabels" $component | nindent 6 }}
    matchExpressions:
    - {key: guard.ballast.dev/released, operator: DoesNotExist}
{{- end }}

{{- define "ballast.guardPreset.kubeadm" }}
nodeSelector: {node-role.kubernetes.io/control-plane: ""}
urls: ["https://localhost:2379"]
ca: &ca /etc/kubernetes/pki/etcd/ca.crt
cert: &cert /etc/kubernetes/pki/etcd/healthcheck-client.crt
key: &key /etc/kubernetes/pki/etcd/healthcheck-client.key
# Single files, because their folder also holds the CA's key.
hostPaths: [*ca, *cert, *key]
hostPathType: File
{{- end }}

{{- define "ballast.guardPreset.openshift" }}
{{- $root := "/etc/kubernetes/static-pod-resources/etcd-certs" }}
nodeSelector: {node-role.kubernetes.io/master: ""}
# Where etcd has a port of its own for HTTP, 2379 speaks gRPC only.
urls: ["https://localhost:2379", "https://localhost:2381"]
ca: {{ $root }}/configmaps/etcd-all-bundles/server-ca-bundle.crt
cert: {{ $root }}/secrets/etcd-all-certs/etcd-peer-$(NODE_NAME).crt
key: {{ $root }}/secrets/etcd-all-certs/etcd-peer-$(NODE_NAME).key
hostPaths: [{{ $root }}]
hostPathType: Directory
seLinuxType: spc_t
{{- end }}
