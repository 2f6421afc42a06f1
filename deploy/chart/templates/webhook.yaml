{{- $webhook := list . "webhook" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: valkey-webhook
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "valkey.labels" $webhook | nindent 4 }}
spec:
  replicas: {{ dig "replicas" 2 (.Values.webhook | default dict) }}
  strategy:
    rollingUpdate:
      maxSurge: 100%
      maxUnavailable: 0
  selector:
    matchLabels:
      app: valkey-webhook
  template:
    metadata:
      {{- include "valkey.podMetadata" (append $webhook "") | nindent 6 }}
    spec:
      {{- include "valkey.podSpec" $webhook | nindent 6 }}
      containers:
        - name: webhook
          args:
            - --operator-username={{ include "valkey.operatorUsername" . }}
          ports:
            - name: webhook
              containerPort: 9443
            - name: metrics
              containerPort: 8443
            - name: health
              containerPort: 8081
          volumeMounts:
            - name: tls
              mountPath: /etc/webhook/tls
              readOnly: true
          {{- include "valkey.container" $webhook | nindent 10 }}
      volumes:
        - name: tls
          secret:
            secretName: valkey-webhook-tls
---
apiVersion: v1
kind: Service
metadata:
  name: valkey-webhook
  {{- include "valkey.serviceMetadata" $webhook | nindent 2 }}
spec:
  selector:
    app: valkey-webhook
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
    - name: metrics
      port: 8443
      targetPort: metrics
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: valkey-webhook
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "valkey.labels" $webhook | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app: valkey-webhook
