{{- if .Values.extender.enabled }}
{{- $fullname := include "ballast.fullname" . }}
{{- $labels := include "ballast.labels" (list . "extender") }}
{{- $certificate := .Values.webhooks.certificate }}
{{- if eq $certificate.source "extender" }}
# The extender fills it. Rendered empty, it never differs between two runs of Helm or Argo CD.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "ballast.webhookSecret" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
type: Opaque
{{- else if eq $certificate.source "cert-manager" }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $fullname }}-webhook
  namespace: {{ .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  secretName: {{ include "ballast.webhookSecret" . }}
  dnsNames: [{{ $fullname }}-webhook.{{ .Release.Namespace }}.svc]
  issuerRef:
    {{- $certificate.issuerRef | default (dict "name" (printf "%s-ca" $fullname)) | toYaml | nindent 4 }}
{{- if not $certificate.issuerRef }}
---
# A lasting CA: renewing a self-signed certificate would change the caBundle before the pods serve the new one.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $fullname }}-self-signed
  namespace: {{ .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $fullname }}-ca
  namespace: {{ .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  isCA: true
  commonName: {{ $fullname }}-ca
  secretName: {{ $fullname }}-ca
  duration: 87600h
  privateKey: {rotationPolicy: Never}
  issuerRef: {name: {{ $fullname }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $fullname }}-ca
  namespace: {{ .Release.Namespace }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  ca: {secretName: {{ $fullname }}-ca}
{{- end }}
{{- end }}
{{- end }}
