# Admits the API server to the webhook, and the namespace `monitoring` to the metrics of both components.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: valkey-webhook-from-api-server
  namespace: valkey-operator
spec:
  podSelector:
    matchLabels:
      app: valkey-webhook
  policyTypes: [Ingress]
  ingress:
    # No `from`: a selector cannot match the API server, and its source address depends on the provider.
    # If you know that address, narrow this with an ipBlock. The webhook changes nothing, but its answers
    # tell a caller about the menu.
    - ports:
        - port: 9443
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: valkey-metrics-from-prometheus
  namespace: valkey-operator
spec:
  podSelector:
    matchExpressions:
      - key: app
        operator: In
        values: [valkey-operator, valkey-webhook]
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: 8443
