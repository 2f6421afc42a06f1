{{- $labels := include "valkey.labels" (list . "webhook") }}
{{- $issuerRef := (.Values.webhook).issuerRef }}
{{- if not $issuerRef }}
{{- $issuerRef = dict "kind" "Issuer" "name" "valkey-webhook-ca" -}}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: valkey-webhook-selfsigned
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: valkey-webhook-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  isCA: true
  commonName: valkey-webhook-ca
  secretName: valkey-webhook-ca
  duration: 87600h0m0s
  privateKey:
    algorithm: ECDSA
    size: 256
    # With its key kept, a renewed CA still vouches for the leaf that the pods are serving.
    rotationPolicy: Never
  issuerRef:
    kind: Issuer
    name: valkey-webhook-selfsigned
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: valkey-webhook-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  ca:
    secretName: valkey-webhook-ca
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: valkey-webhook
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  secretName: valkey-webhook-tls
  dnsNames:
    - valkey-webhook.{{ .Release.Namespace }}.svc
    - valkey-webhook.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain | default "cluster.local" }}
  usages: [digital signature, server auth]
  privateKey:
    algorithm: ECDSA
    size: 256
    rotationPolicy: Always
  issuerRef:
    {{- toYaml $issuerRef | nindent 4 }}
