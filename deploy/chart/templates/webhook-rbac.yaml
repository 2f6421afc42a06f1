{{- $labels := include "valkey.labels" (list . "webhook") -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: valkey-webhook
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: valkey-webhook
  labels:
    {{- $labels | nindent 4 }}
rules:
  - apiGroups: [valkey.gomomento.com]
    resources: [valkeyimages, valkeyconfigs, valkeyroles, valkeyclusters]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # To check who asks for metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: valkey-webhook
  labels:
    {{- $labels | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: valkey-webhook
subjects:
  - kind: ServiceAccount
    name: valkey-webhook
    namespace: {{ .Release.Namespace | quote }}
