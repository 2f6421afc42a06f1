{{- $monitoring := .Values.monitoring | default dict }}
{{- $labels := "app.kubernetes.io/part-of: valkey-operator" }}
{{- if ($monitoring.serviceMonitor).enabled }}
{{- $monitor := $monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: valkey-operator
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "valkey.overlay" (list $monitor.labels $labels) | nindent 4 }}
spec:
  # The jobs are valkey-operator and valkey-webhook, as the alerts expect.
  jobLabel: app
  selector:
    matchExpressions:
      - key: app
        operator: In
        values: [valkey-operator, valkey-webhook]
  endpoints:
    - port: metrics
      scheme: https
      interval: {{ $monitor.interval | default "30s" }}
      # Keeps `namespace` as that of the ValkeyCluster.
      honorLabels: true
      {{- with $monitor.tokenSecret }}
      authorization:
        credentials:
          {{- toYaml . | nindent 10 }}
      {{- else }}
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      {{- end }}
      # Each process signs its own metrics certificate when it starts.
      tlsConfig:
        insecureSkipVerify: true
{{- end }}
{{- if ($monitoring.prometheusRule).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: valkey-operator
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "valkey.overlay" (list $monitoring.prometheusRule.labels $labels) | nindent 4 }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | trim | nindent 2 }}
{{- end }}
{{- if ($monitoring.dashboard).enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: valkey-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "valkey.overlay" (list $monitoring.dashboard.labels (print $labels "\ngrafana_dashboard: '1'")) | nindent 4 }}
  {{- with include "valkey.overlay" (list $monitoring.dashboard.annotations "") }}
  annotations:
    {{- . | nindent 4 }}
  {{- end }}
data:
  valkey.json: |
    {{- .Files.Get "monitoring/dashboard.json" | trim | nindent 4 }}
{{- end }}
