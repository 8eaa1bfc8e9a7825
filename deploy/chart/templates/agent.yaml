{{- if .Values.agent.enabled }}
{{- $component := list . "agent" }}
{{- $root := include "ballast.kubeletRoot" . }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "ballast.fullname" . }}-agent
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "ballast.labels" $component | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "ballast.selectorLabels" $component | nindent 6 }}
  updateStrategy:
    {{- if eq .Values.agent.updateStrategy.type "OnDelete" }}
    type: OnDelete
    {{- else }}
    {{- toYaml .Values.agent.updateStrategy | nindent 4 }}
    {{- end }}
  template:
    metadata:
      {{- include "ballast.podMetadata" $component | nindent 6 }}
    spec:
      {{- include "ballast.podSpec" $component | nindent 6 }}
      containers:
      - name: agent
        image: {{ include "ballast.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        command: [ballast-agent]
        args:
        - --log-level={{ .Values.logLevel }}
        - --node-name=$(NODE_NAME)
        - --kubelet-root={{ $root }}
        - --metrics-listen=:{{ .Values.agent.ports.metrics }}
        - --interval={{ .Values.agent.interval }}
        - --resize={{ .Values.agent.resize }}
        {{- with .Values.agent.namespaces }}
        - --namespaces={{ join "," . }}
        {{- end }}
        {{- if .Values.agent.noAnnotationCheck }}
        - --no-annotation-check
        {{- end }}
        {{- range .Values.agent.extraArgs }}
        - {{ quote . }}
        {{- end }}
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef: {fieldPath: spec.nodeName}
        ports:
        - {name: metrics, containerPort: {{ .Values.agent.ports.metrics }}}
        {{- include "ballast.probes" . | nindent 8 }}
        resources:
          {{- toYaml .Values.agent.resources | nindent 10 }}
        securityContext:
          {{- include "ballast.containerSecurityContext" . | nindent 10 }}
        volumeMounts:
        # Without propagation, new volumes stay unseen and old ones cannot be detached.
        - {name: pods, mountPath: {{ $root }}/pods, readOnly: true, mountPropagation: HostToContainer}
      volumes:
      # Only this folder: the rest of the kubelet's root holds its keys.
      - name: pods
        hostPath: {path: {{ $root }}/pods, type: Directory}
{{- end }}
