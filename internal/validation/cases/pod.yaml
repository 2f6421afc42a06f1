- name: sound
  create:
    config: THIS
    spec:
      pod:
        priorityClassName: high
        serviceAccountName: valkey
        tolerations: [{operator: Exists}, {key: a, value: b, effect: NoExecute, tolerationSeconds: 5}]
        securityContext:
          runAsNonRoot: true
          fsGroup: 0
          seccompProfile: {type: Localhost, localhostProfile: a/b.json}
          sysctls: [{name: net.core.somaxconn, value: "1024"}]

- name: bad names
  create: {config: THIS, spec: {pod: {priorityClassName: High, serviceAccountName: a_b}}}
  want:
    - 'fault reference-syntax spec.pod.priorityClassName: must be an object''s name: at most 253 lower-case letters, digits, ''-'' or ''.'', alphanumeric at both ends'
    - 'fault reference-syntax spec.pod.serviceAccountName: must be an object''s name: at most 253 lower-case letters, digits, ''-'' or ''.'', alphanumeric at both ends'

- name: toleration with a bad key and value
  create: {config: THIS, spec: {pod: {tolerations: [{key: "a=b", value: "c:d"}]}}}
  want:
    - 'fault label-syntax spec.pod.tolerations[0].key: key must be [dns-prefix/]name, the name at most 63 letters, digits, ''-'', ''_'' or ''.'', alphanumeric at both ends'
    - 'fault label-syntax spec.pod.tolerations[0].value: must be at most 63 letters, digits, ''-'', ''_'' or ''.'', alphanumeric at both ends'

- name: toleration operators
  create: {config: THIS, spec: {pod: {tolerations: [{}, {key: a, operator: Exists, value: b}, {key: a, operator: In}]}}}
  want:
    - 'fault pod-options spec.pod.tolerations[0].operator: must be Exists when key is empty'
    - 'fault pod-options spec.pod.tolerations[1].value: must be empty when operator is Exists'
    - 'fault pod-options spec.pod.tolerations[2].operator: must be one of Equal, Exists'

- name: toleration effects
  create: {config: THIS, spec: {pod: {tolerations: [{key: a, effect: noschedule}, {key: a, tolerationSeconds: 5}]}}}
  want:
    - 'fault pod-options spec.pod.tolerations[0].effect: must be one of NoSchedule, PreferNoSchedule, NoExecute'
    - 'fault pod-options spec.pod.tolerations[1].effect: must be NoExecute when tolerationSeconds is set'

- name: IDs out of range
  create: {config: THIS, spec: {pod: {securityContext: {runAsUser: -1, supplementalGroups: [1, 2147483648]}}}}
  want:
    - 'fault pod-options spec.pod.securityContext.runAsUser: must be between 0 and 2147483647, inclusive'
    - 'fault pod-options spec.pod.securityContext.supplementalGroups[1]: must be between 0 and 2147483647, inclusive'

- name: root that may not be root
  create: {config: THIS, spec: {pod: {securityContext: {runAsUser: 0, runAsNonRoot: true}}}}
  want:
    - 'fault pod-options spec.pod.securityContext.runAsUser: may not be 0 when runAsNonRoot is true'

- name: unknown policies
  create:
    config: THIS
    spec: {pod: {securityContext: {fsGroupChangePolicy: Never, supplementalGroupsPolicy: All, seLinuxChangePolicy: None}}}
  want:
    - 'fault pod-options spec.pod.securityContext.fsGroupChangePolicy: must be one of OnRootMismatch, Always'
    - 'fault pod-options spec.pod.securityContext.supplementalGroupsPolicy: must be one of Merge, Strict'
    - 'fault pod-options spec.pod.securityContext.seLinuxChangePolicy: must be one of Recursive, MountOption'

- name: profile types
  create:
    config: THIS
    spec: {pod: {securityContext: {seccompProfile: {type: Default}, appArmorProfile: {type: Localhost}}}}
  want:
    - 'fault pod-options spec.pod.securityContext.seccompProfile.type: must be one of RuntimeDefault, Localhost, Unconfined'
    - 'fault pod-options spec.pod.securityContext.appArmorProfile.localhostProfile: must be set if, and only if, type is Localhost'

- name: profile files
  create:
    config: THIS
    spec:
      pod:
        securityContext:
          seccompProfile: {type: Localhost, localhostProfile: ../x}
          appArmorProfile: {type: Localhost, localhostProfile: " x"}
  want:
    - 'fault pod-options spec.pod.securityContext.seccompProfile.localhostProfile: must be a relative path without ''..'''
    - 'fault pod-options spec.pod.securityContext.appArmorProfile.localhostProfile: must be 1 to 4095 characters with no space at either end'

- name: sysctls
  create:
    config: THIS
    spec: {pod: {securityContext: {sysctls: [{name: Net, value: "1"}, {name: a.b, value: "1"}, {name: a.b, value: "2"}]}}}
  want:
    - 'fault pod-options spec.pod.securityContext.sysctls[0].name: must be a sysctl''s name, such as net.core.somaxconn'
    - 'fault pod-options spec.pod.securityContext.sysctls[2].name: may be listed only once'

- name: Windows options
  create: {config: THIS, spec: {pod: {securityContext: {windowsOptions: {hostProcess: true}}}}}
  want:
    - 'fault pod-options spec.pod.securityContext.windowsOptions: may not be set: Valkey runs on Linux'
