# Three shards, each a primary and a replica, with no password and no TLS. Needs menu.yaml.
apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyCluster
metadata:
  name: cache
spec:
  configRef: small
  shards: 3
  replicasPerShard: 1
