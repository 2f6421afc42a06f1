apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyImage
metadata:
  name: stable
spec:
  repository: valkey/valkey
  tag: 9.0.3
  version: 9.0.3
---
apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyConfig
metadata:
  name: small
spec:
  imageRef: stable
  resources:
    cpu: 0.5
    memory: 1Gi
  valkey:
    maxmemory: 512mb
    appendonly: no
    timeout: 30s
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: other
---
apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyCluster
metadata:
  name: cache
  namespace: shop
spec:
  configRef: small
  shards: 3
  replicasPerShard: 0
  podAnnotations:
    example.com/owner: Zoë 🛒
    valkey.gomomento.com/role: primary
