- name: registry with a port, and a digest
  create:
    image: THIS
    spec:
      repository: "registry.example:5000/cache/valkey"
      tag: "9.0.3@sha256:REPEAT(a,64)"
      version: v9.0.3
      pullSecrets: [registry]

- name: repository in upper case
  create: {image: THIS, spec: {repository: valkey/Valkey}}
  want:
    - 'fault image-reference spec.repository: must be a lower-case image name with no scheme, tag or digest, such as valkey/valkey'

- name: repository with a tag
  create: {image: THIS, spec: {repository: "valkey/valkey:9"}}
  want:
    - 'fault image-reference spec.repository: must be a lower-case image name with no scheme, tag or digest, such as valkey/valkey'

- name: repository with a scheme
  create: {image: THIS, spec: {repository: "https://registry.example/valkey"}}
  want:
    - 'fault image-reference spec.repository: must be a lower-case image name with no scheme, tag or digest, such as valkey/valkey'

- name: empty repository and tag
  create: {image: THIS, spec: {repository: "", tag: ""}}
  want:
    - 'fault image-reference spec.repository: must be a lower-case image name with no scheme, tag or digest, such as valkey/valkey'
    - 'fault image-reference spec.tag: must be an image tag such as 9.0.3, optionally followed by @sha256: and 64 hex digits'

- name: tag with a plus
  create: {image: THIS, spec: {tag: 9.0.3+build}}
  want:
    - 'fault image-reference spec.tag: must be an image tag such as 9.0.3, optionally followed by @sha256: and 64 hex digits'

- name: tag that would read as a port and path
  create: {image: THIS, spec: {tag: 5000/other}}
  want:
    - 'fault image-reference spec.tag: must be an image tag such as 9.0.3, optionally followed by @sha256: and 64 hex digits'

- name: short digest
  create: {image: THIS, spec: {tag: "9.0.3@sha256:REPEAT(a,40)"}}
  want:
    - 'fault image-reference spec.tag: must be an image tag such as 9.0.3, optionally followed by @sha256: and 64 hex digits'

- name: latest
  create: {image: THIS, spec: {tag: latest}}
  want:
    - 'warning latest-tag spec.tag: with "latest", pods of one cluster may run different versions; pin a release'

- name: latest, pinned by digest
  create: {image: THIS, spec: {tag: "latest@sha256:REPEAT(a,64)"}}

- name: version 8
  create: {image: THIS, spec: {version: 8.1.4}}
  want:
    - 'fault image-version spec.version: must be 9 or later: older servers cannot move slots atomically'

- name: version that does not parse
  create: {image: THIS, spec: {version: unstable}}
  want:
    - 'warning image-version spec.version: is not a version such as 9.0.3, so settings and roles are not checked against it'

- name: version 9.0.0
  create: {image: THIS, spec: {version: 9.0.0}}
  want:
    - 'warning slot-migration spec.version: Valkey 9.0.0 cannot move slots once the default user is shut; use a later release'

- name: version 9.0 may be any patch
  create: {image: THIS, spec: {version: "9.0"}}

- name: version 9.0 with the tag 9.0.0
  create: {image: THIS, spec: {tag: 9.0.0-alpine, version: "9.0"}}
  want:
    - 'warning slot-migration spec.tag: Valkey 9.0.0 cannot move slots once the default user is shut; use a later release'

- name: version 9 with the tag 9.0.0 and a digest
  create: {image: THIS, spec: {tag: "9.0.0@sha256:REPEAT(a,64)", version: "9"}}
  want:
    - 'warning slot-migration spec.tag: Valkey 9.0.0 cannot move slots once the default user is shut; use a later release'

- name: tag 9.0 may be any patch
  create: {image: THIS, spec: {tag: "9.0", version: "9.0"}}

- name: version newer than the catalogue
  create: {image: THIS, spec: {version: 10.0.0}}

- name: bad pull Secret
  create: {image: THIS, spec: {pullSecrets: [good, kube-system/registry]}}
  want:
    - 'fault reference-syntax spec.pullSecrets[1]: must be an object''s name: at most 253 lower-case letters, digits, ''-'' or ''.'', alphanumeric at both ends'

- name: downgrade under a newer setting
  given: [{config: THIS, spec: {imageRef: THIS, valkey: {hash-seed: x}}}, {cluster: THIS, spec: {configRef: THIS}}]
  update: {image: THIS, spec: {tag: 9.1.0, version: 9.1.0}}
  to: {tag: 9.0.3, version: 9.0.3}
  want:
    - 'conflict version-lacks spec.version: the image''s Valkey 9.0 has no setting "hash-seed" (in config THIS)'

- name: deleting one that is used
  given: [{config: THIS, spec: {imageRef: THIS}}]
  delete: {image: THIS}
  want:
    - 'conflict in-use metadata.name: is used by 1 config; clusters that need it keep running, but stall'
