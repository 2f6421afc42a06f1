- name: sound
  create: {cluster: THIS}

- name: every optional field
  create:
    cluster: THIS
    spec:
      acl: [{username: app}]
      placement: {zones: [a, b], nodeSelector: {example.com/pool: cache}, zoneSpread: required}
      tls: {secretRef: cert, issuerRef: {name: ca}}
      podLabels: {team: shop}
      podAnnotations: {a: "true"}
      service: {labels: {b: "007"}, annotations: {c: ""}}
      paused: true
      deletionProtection: true

- name: name of 57 characters
  create: {cluster: "THIS-REPEAT(a,52)"}

- name: name of 58 characters
  create: {cluster: "THIS-REPEAT(a,53)"}
  want:
    - 'fault cluster-name metadata.name: must be at most 57 lower-case letters, digits or ''-'', start with a letter and not end in ''-'': it becomes part of host names'

- name: name with a dot
  create: {cluster: THIS.eu}
  want:
    - 'fault cluster-name metadata.name: must be at most 57 lower-case letters, digits or ''-'', start with a letter and not end in ''-'': it becomes part of host names'

- name: name that starts with a digit
  create: {cluster: 1-THIS}
  want:
    - 'fault cluster-name metadata.name: must be at most 57 lower-case letters, digits or ''-'', start with a letter and not end in ''-'': it becomes part of host names'

- name: 1000 nodes
  create: {cluster: THIS, spec: {shards: 500}}

- name: 1002 nodes
  create: {cluster: THIS, spec: {shards: 501}}
  want:
    - 'fault cluster-size spec.shards: must come to at most 1000 nodes, not 1002; use fewer shards or replicas'

- name: node count beyond 32 bits
  create: {cluster: THIS, spec: {shards: 2147483647, replicasPerShard: 2147483647}}
  want:
    - 'fault cluster-size spec.shards: must come to at most 1000 nodes, not 4611686016279904256; use fewer shards or replicas'
    - 'fault cluster-size spec.replicasPerShard: must be at most 15'

- name: 15 replicas
  create: {cluster: THIS, spec: {replicasPerShard: 15}}

- name: 16 replicas
  create: {cluster: THIS, spec: {replicasPerShard: 16}}
  want:
    - 'fault cluster-size spec.replicasPerShard: must be at most 15'

- name: no replicas
  create: {cluster: THIS, spec: {replicasPerShard: 0}}
  want:
    - 'warning no-replicas spec.replicasPerShard: with no replicas a shard loses its data when its pod dies'

- name: empty configRef
  create: {cluster: THIS, spec: {configRef: ""}}
  want:
    - 'fault reference-syntax spec.configRef: must be an object''s name: at most 253 lower-case letters, digits, ''-'' or ''.'', alphanumeric at both ends'

- name: configRef in upper case
  create: {cluster: THIS, spec: {configRef: Standard}}
  want:
    - 'fault reference-syntax spec.configRef: must be an object''s name: at most 253 lower-case letters, digits, ''-'' or ''.'', alphanumeric at both ends'

- name: config that does not exist
  create: {cluster: THIS, spec: {configRef: absent}}
  want:
    - 'missing-reference missing-reference spec.configRef: ValkeyConfig "absent" not found'

- name: config whose base does not exist
  given: [{config: THIS, spec: {baseRef: absent}}]
  create: {cluster: THIS, spec: {configRef: THIS}}
  want:
    - 'missing-reference missing-reference spec.configRef: ValkeyConfig "absent" not found'

- name: config whose image does not exist
  given: [{config: THIS, spec: {imageRef: absent}}]
  create: {cluster: THIS, spec: {configRef: THIS}}
  want:
    - 'missing-reference missing-reference spec.configRef: ValkeyImage "absent" not found'

- name: config whose role does not exist
  given: [{config: THIS, spec: {baseRef: standard, acl: [{username: ops, permissions: [{roleRef: absent}]}]}}]
  create: {cluster: THIS, spec: {configRef: THIS}}
  want:
    - 'missing-reference missing-reference spec.configRef: ValkeyRole "absent" not found (referenced by user "ops")'

- name: config with no image
  given: [{config: THIS}]
  create: {cluster: THIS, spec: {configRef: THIS}}
  want:
    - 'conflict no-image spec.configRef: no image_ref in config chain ending at "THIS"'

- name: config in a loop
  given: [{config: THIS, spec: {baseRef: THIS-b}}, {config: THIS-b, spec: {baseRef: THIS}}]
  create: {cluster: THIS, spec: {configRef: THIS}}
  want:
    - 'conflict base-loop spec.configRef: config inheritance depth exceeds 10 (cycle?)'

- name: faulty config
  given: [{config: THIS, spec: {baseRef: standard, valkey: {timeout: 30s}}}]
  create: {cluster: THIS, spec: {configRef: THIS}}
  want:
    - 'warning faulty-reference spec.configRef: ValkeyConfig "THIS" cannot be used until it is mended; see its status'

- name: bad zones
  create: {cluster: THIS, spec: {placement: {zones: [a, "b, c", ""]}}}
  want:
    - 'fault label-syntax spec.placement.zones[1]: must be at most 63 letters, digits, ''-'', ''_'' or ''.'', alphanumeric at both ends'
    - 'fault label-syntax spec.placement.zones[2]: must be at most 63 letters, digits, ''-'', ''_'' or ''.'', alphanumeric at both ends'

- name: bad node selector
  create: {cluster: THIS, spec: {placement: {nodeSelector: {a/b/c: x, pool: "big one"}}}}
  want:
    - 'fault label-syntax spec.placement.nodeSelector[a/b/c]: key must be [dns-prefix/]name, the name at most 63 letters, digits, ''-'', ''_'' or ''.'', alphanumeric at both ends'
    - 'fault label-syntax spec.placement.nodeSelector[pool]: value must be at most 63 letters, digits, ''-'', ''_'' or ''.'', alphanumeric at both ends'

- name: bad TLS references
  create: {cluster: THIS, spec: {tls: {secretRef: other/cert, issuerRef: {name: My_CA}}}}
  want:
    - 'fault reference-syntax spec.tls.secretRef: must be an object''s name: at most 253 lower-case letters, digits, ''-'' or ''.'', alphanumeric at both ends'
    - 'fault reference-syntax spec.tls.issuerRef.name: must be an object''s name: at most 253 lower-case letters, digits, ''-'' or ''.'', alphanumeric at both ends'

- name: the operator's copy as secretRef
  create: {cluster: THIS, spec: {tls: {secretRef: THIS-operator-tls}}}
  want:
    - 'fault operator-secret spec.tls.secretRef: may not name a Secret that the operator keeps for itself; choose another name'

- name: the auth Secret as secretRef
  create: {cluster: THIS, spec: {tls: {secretRef: THIS-operator-auth}}}
  want:
    - 'fault operator-secret spec.tls.secretRef: may not name a Secret that the operator keeps for itself; choose another name'

- name: every fault at once
  create:
    cluster: THIS.x
    spec: {replicasPerShard: 20, acl: [{username: "a b"}], podAnnotations: {valkey.gomomento.com/x: z}}
  want:
    - 'fault cluster-name metadata.name: must be at most 57 lower-case letters, digits or ''-'', start with a letter and not end in ''-'': it becomes part of host names'
    - 'fault cluster-size spec.replicasPerShard: must be at most 15'
    - 'fault username spec.acl[0].username: must consist of letters, digits, ''_'' and ''-'''
    - 'fault reserved-prefix spec.podAnnotations[valkey.gomomento.com/x]: the prefix valkey.gomomento.com/ is reserved for the operator; use another prefix'

- name: adding TLS
  update: {cluster: THIS}
  to: {tls: {secretRef: cert}}
  want:
    - 'fault tls-fixed spec.tls: may not be added after creation; create a new cluster with TLS and move the clients to it'

- name: removing TLS
  update: {cluster: THIS, spec: {tls: {secretRef: cert}}}
  to: {tls: null}
  want:
    - 'fault tls-fixed spec.tls: may not be removed after creation; create a new cluster without TLS and move the clients to it'

- name: a refused change tells of no impact
  update: {cluster: THIS}
  to: {shards: 4, tls: {secretRef: cert}}
  want:
    - 'fault tls-fixed spec.tls: may not be added after creation; create a new cluster with TLS and move the clients to it'

- name: deleting
  delete: {cluster: THIS}

- name: deleting a protected cluster
  delete: {cluster: THIS, spec: {deletionProtection: true}}
  want:
    - 'fault deletion-protection spec.deletionProtection: must be set to false before the cluster can be deleted'

- name: lifting protection
  update: {cluster: THIS, spec: {deletionProtection: true}}
  to: {deletionProtection: false}

- name: scaling out
  scale: {cluster: THIS}
  to: {shards: 5}
  want:
    - 'notice impact spec.shards: adds 2 shards and moves slots to even them out'

- name: scaling past 1000 nodes
  scale: {cluster: THIS}
  to: {shards: 600}
  want:
    - 'fault cluster-size spec.shards: must come to at most 1000 nodes, not 1200; use fewer shards or replicas'

- name: scaling says nothing of other fields
  scale: {cluster: THIS, spec: {replicasPerShard: 0, podLabels: {a: "b c"}}}
  to: {shards: 2}
  want:
    - 'notice impact spec.shards: drains and removes 1 shard'
