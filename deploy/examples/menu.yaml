# The platform team's menu. The other examples pick from it.
apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyImage
metadata:
  name: valkey-9
spec:
  repository: valkey/valkey
  tag: "9.1.0"
  version: "9.1.0"
---
apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyConfig
metadata:
  name: small
spec:
  imageRef: valkey-9
  resources:
    cpu: 100m
    memory: 256Mi
  valkey:
    maxmemory: 160mb
    maxmemory-policy: allkeys-lru
  policy:
    maxShards: 6
    maxReplicasPerShard: 2
---
# Inherits the image and the eviction policy. Only namespaces labelled tier=production may use it.
apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyConfig
metadata:
  name: large
spec:
  baseRef: small
  resources:
    cpu: "2"
    memory: 8Gi
  valkey:
    maxmemory: 6gb
  policy:
    maxShards: 30
    namespaceSelector:
      matchLabels:
        tier: production
---
apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyRole
metadata:
  name: read-write
spec:
  categories:
    - {name: read, access: allow}
    - {name: write, access: allow}
    - {name: transaction, access: allow}
    - {name: dangerous, access: deny}
---
apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyRole
metadata:
  name: read-only
spec:
  categories:
    - {name: read, access: allow}
    - {name: dangerous, access: deny}
