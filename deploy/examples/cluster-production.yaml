# Each shard in two zones, guarded against deletion, and labelled for the team's tools. Needs menu.yaml.
apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyCluster
metadata:
  name: orders
spec:
  configRef: small
  shards: 3
  replicasPerShard: 1
  placement:
    zoneSpread: required
  deletionProtection: true
  podLabels:
    team: checkout
  podAnnotations:
    cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
  service:
    labels:
      team: checkout
