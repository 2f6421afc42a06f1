---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: valkeyclusters.valkey.gomomento.com
spec:
  group: valkey.gomomento.com
  names:
    categories:
    - valkey
    kind: ValkeyCluster
    listKind: ValkeyClusterList
    plural: valkeyclusters
    singular: valkeycluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.configRef
      name: Config
      type: string
    - jsonPath: .spec.shards
      name: Shards
      type: integer
    - jsonPath: .spec.replicasPerShard
      name: Replicas
      type: integer
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.autoscaling.desiredShards
      name: Desired Shards
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Detail
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ValkeyCluster is a sharded Valkey cluster, or one primary with
          its replicas.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: The cluster that is wanted.
            properties:
              acl:
                description: Users, in addition to the config's. A username may not
                  appear in both. Changes apply live.
                items:
                  description: |-
                    ACLBinding is a Valkey user. With any binding the `default` user is shut, unless a binding names it.
                    It needs at least one of `connectionSecretName`, `passwordSecretRef` and `passwordHashes`.
                  properties:
                    connectionSecretName:
                      description: |-
                        A Secret that the operator creates, with all that an application needs: `uri`, `host`, `port`,
                        `username`, `password` and with TLS `ca.crt`. The password is that of `passwordSecretRef`, or else a
                        random one. Only a cluster's own bindings may have it.
                      type: string
                    passwordHashes:
                      description: SHA-256 digests of the user's passwords, each 64
                        lower-case hex digits. List two to rotate.
                      items:
                        type: string
                      maxItems: 8
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    passwordSecretRef:
                      description: |-
                        A Secret in the cluster's namespace whose key `password` is the user's password. It must have the
                        label `valkey.gomomento.com/use: password`, and is never written.
                      type: string
                    permissions:
                      description: What the user may do. The first is the user's root
                        rule and each further one a selector.
                      items:
                        description: Permission grants a role's commands on some keys
                          and channels.
                        properties:
                          channels:
                            description: Glob patterns of the Pub/Sub channels that
                              may be used, each at most 128 characters.
                            items:
                              type: string
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: atomic
                          keys:
                            description: The keys that the commands may touch.
                            items:
                              description: KeyPattern grants access to the keys that
                                match it.
                              properties:
                                access:
                                  default: readwrite
                                  description: Whether the keys may be read, written
                                    or both.
                                  enum:
                                  - read
                                  - write
                                  - readwrite
                                  type: string
                                pattern:
                                  description: A glob pattern of at most 256 characters,
                                    such as `app:*`.
                                  type: string
                              required:
                              - pattern
                              type: object
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: atomic
                          roleRef:
                            description: The ValkeyRole whose commands are granted.
                            type: string
                        required:
                        - keys
                        - roleRef
                        type: object
                      maxItems: 16
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    previousPasswordSeconds:
                      description: How long a password from a Secret still works after
                        it was changed. The default is 600.
                      format: int32
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    username:
                      description: 'The user''s name: at most 128 letters, digits,
                        `_` and `-`, not starting with `_momento_`.'
                      type: string
                  required:
                  - permissions
                  - username
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              autoscaling:
                description: Lets the operator add and remove shards as the load changes.
                properties:
                  maxShards:
                    description: The most shards.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  minShards:
                    description: The fewest shards.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  scaleIn:
                    description: A shard is removed when every member has stayed under
                      all of these for a window. Without it, none ever is.
                    properties:
                      bandwidthMbps:
                        description: Megabits a second, in plus out.
                        format: int32
                        maximum: 2147483647
                        minimum: 1
                        type: integer
                      cpuPercent:
                        description: A share of the CPU limit.
                        format: int32
                        maximum: 100
                        minimum: 1
                        type: integer
                      memoryPercent:
                        description: A share of `maxmemory`, or without that of the
                          memory limit.
                        format: int32
                        maximum: 100
                        minimum: 1
                        type: integer
                    type: object
                  scaleInCooldownSeconds:
                    description: The least time between two scale-ins. The default
                      is 900.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  scaleInWindowSeconds:
                    description: That window. The default is 300.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  scaleOut:
                    description: Shards are added when any primary reaches any of
                      these.
                    properties:
                      bandwidthMbps:
                        description: Megabits a second, in plus out.
                        format: int32
                        maximum: 2147483647
                        minimum: 1
                        type: integer
                      cpuPercent:
                        description: A share of the CPU limit.
                        format: int32
                        maximum: 100
                        minimum: 1
                        type: integer
                      memoryPercent:
                        description: A share of `maxmemory`, or without that of the
                          memory limit.
                        format: int32
                        maximum: 100
                        minimum: 1
                        type: integer
                    type: object
                  scaleOutCooldownSeconds:
                    description: The least time between two scale-outs. The default
                      is 180.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                required:
                - maxShards
                - minShards
                - scaleOut
                type: object
              backup:
                description: Where and when the cluster is backed up.
                properties:
                  keep:
                    description: How many completed scheduled backups are kept. Older
                      ones are deleted from the store. Unset means all.
                    format: int32
                    maximum: 1000
                    minimum: 1
                    type: integer
                  podAnnotations:
                    additionalProperties:
                      type: string
                    description: Annotations for those pods.
                    type: object
                  podLabels:
                    additionalProperties:
                      type: string
                    description: Labels for those pods.
                    type: object
                  schedule:
                    description: A cron expression of five fields, in UTC. Unset means
                      that backups are made only on request.
                    type: string
                  serviceAccountName:
                    description: One that the config's `policy.jobServiceAccounts`
                      lists. Unset means the config's own.
                    type: string
                  store:
                    description: Each backup gets a folder under its URL.
                    properties:
                      endpoint:
                        description: The store's address, as in `http://minio.storage:9000`.
                          Unset means Amazon's.
                        type: string
                      region:
                        description: The bucket's region. Unset means that the store
                          is asked.
                        type: string
                      secretRef:
                        description: |-
                          A Secret with `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY`, optionally `ca.crt`, and the label
                          `valkey.gomomento.com/use: store`. Unset means the workload identity of the Job's pod.
                        type: string
                      url:
                        description: As in `s3://bucket/prefix`.
                        type: string
                    required:
                    - url
                    type: object
                required:
                - store
                type: object
              configRef:
                description: The ValkeyConfig to run.
                type: string
              deletionProtection:
                description: While true, deleting the cluster is refused. Deleting
                  its namespace is not.
                type: boolean
              external:
                description: |-
                  Opens the cluster to clients outside Kubernetes, live. It needs users, and a config whose policy allows
                  it. In cluster mode Valkey announces one address to all, so clients inside are sent there too.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for the Service.
                    type: object
                  host:
                    description: The DNS name or IP address that clients dial. By
                      default the load balancer's; NodePort needs one.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for the Service. They never enter its selector.
                    type: object
                  loadBalancerClass:
                    description: Picks the load balancer's implementation. It cannot
                      change while the Service is a LoadBalancer.
                    type: string
                  port:
                    description: |-
                      The port that reaches any member. The members' own ports follow it. By default 6379 on a load
                      balancer, and with NodePort whichever ports Kubernetes picks.
                    format: int32
                    maximum: 63000
                    minimum: 1
                    type: integer
                  sourceRanges:
                    description: The CIDR ranges that the load balancer admits. Clients
                      inside Kubernetes dial it too.
                    items:
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  type:
                    description: The Service's type. The config's `policy.external.types`
                      must list it.
                    enum:
                    - LoadBalancer
                    - NodePort
                    type: string
                required:
                - type
                type: object
              maintenanceWindow:
                description: When a roll that the menu has caused may start a shard.
                  Unset means at any time.
                properties:
                  duration:
                    description: How long it stays open, such as `2h` or `90m`.
                    type: string
                  schedule:
                    description: When it opens, in five cron fields.
                    type: string
                  timeZone:
                    description: The schedule's time zone, such as `Europe/Berlin`.
                      The default is UTC.
                    type: string
                required:
                - duration
                - schedule
                type: object
              mode:
                description: |-
                  `cluster`, the default, or `standalone`: one shard without cluster mode, for any client that takes
                  a `redis://` URL. It is fixed at creation.
                enum:
                - cluster
                - standalone
                type: string
              paused:
                description: |-
                  While true, the operator observes and reports, and changes nothing, not even to repair.
                  Deletion still works.
                type: boolean
              placement:
                description: Where the pods run.
                properties:
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: The pods' node selector. A change replaces pods.
                    type: object
                  zoneSpread:
                    description: |-
                      Whether spreading each shard over zones is preferred or enforced. Unset means the operator's
                      default. A change reaches future pods only.
                    enum:
                    - bestEffort
                    - required
                    type: string
                  zones:
                    description: The values of `topology.kubernetes.io/zone` that
                      pods may run in, in any order. A change replaces pods.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              podAnnotations:
                additionalProperties:
                  type: string
                description: Annotations for every pod, applied live. No key may be
                  under `valkey.gomomento.com/`.
                type: object
              podLabels:
                additionalProperties:
                  type: string
                description: |-
                  Labels for every pod, applied live. No key may be under `valkey.gomomento.com/`, and the
                  operator's own labels win.
                type: object
              readService:
                description: Metadata for a standalone's Service `{cluster}-ro`, which
                  leads to its replicas.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for the Service.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for the Service. They never enter its selector.
                    type: object
                type: object
              replicasPerShard:
                description: Replicas in each shard, not counting the primary.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              service:
                description: Metadata for the cluster's Service.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for the Service.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for the Service. They never enter its selector.
                    type: object
                type: object
              shards:
                description: The number of shards. A change moves slots. A standalone
                  has 1. With `autoscaling` it is only the first count.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              source:
                description: |-
                  Fills a new cluster, which admits no client until that has ended. It is fixed at creation, and may be
                  removed afterwards.
                properties:
                  backupRef:
                    description: A ValkeyBackup in the namespace.
                    type: string
                  podAnnotations:
                    additionalProperties:
                      type: string
                    description: Annotations for those pods.
                    type: object
                  podLabels:
                    additionalProperties:
                      type: string
                    description: Labels for those pods.
                    type: object
                  server:
                    description: A running Redis or Valkey, which is only read.
                    properties:
                      address:
                        description: The host and port of a single server, or of any
                          member of a cluster.
                        type: string
                      cutover:
                        description: Set it once the source's writers have stopped.
                          The cluster then takes what is left, and opens.
                        type: boolean
                      secretRef:
                        description: |-
                          A Secret with the label `valkey.gomomento.com/use: source` and any of `username`, `password`, `ca.crt`,
                          `tls.crt` and `tls.key`.
                        type: string
                      tls:
                        description: Whether the server speaks TLS.
                        type: boolean
                    required:
                    - address
                    type: object
                  serviceAccountName:
                    description: One that the config's `policy.jobServiceAccounts`
                      lists. Unset means the config's own.
                    type: string
                  store:
                    description: A backup's folder, a folder of `.rdb` files, or one
                      such file.
                    properties:
                      endpoint:
                        description: The store's address, as in `http://minio.storage:9000`.
                          Unset means Amazon's.
                        type: string
                      region:
                        description: The bucket's region. Unset means that the store
                          is asked.
                        type: string
                      secretRef:
                        description: |-
                          A Secret with `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY`, optionally `ca.crt`, and the label
                          `valkey.gomomento.com/use: store`. Unset means the workload identity of the Job's pod.
                        type: string
                      url:
                        description: As in `s3://bucket/prefix`.
                        type: string
                    required:
                    - url
                    type: object
                type: object
              tls:
                description: Serves TLS only. Whether this field is present is fixed
                  at creation.
                properties:
                  clientAuth:
                    description: Whether clients must present a certificate. The default
                      is `none`. A change applies live, to new connections.
                    enum:
                    - none
                    - optional
                    - required
                    type: string
                  clientCA:
                    description: |-
                      A Secret whose `ca.crt` has further CAs for clients. Valkey has one trust list, so whoever has a
                      certificate from one of them can also reach the cluster bus.
                    type: string
                  issuerRef:
                    description: A cert-manager issuer. The operator then owns a Certificate
                      that fills `secretRef`.
                    properties:
                      group:
                        description: The issuer's API group, which can only be cert-manager's.
                        enum:
                        - cert-manager.io
                        type: string
                      kind:
                        default: Issuer
                        description: An Issuer in the namespace, or a ClusterIssuer
                          that the config's policy lists.
                        enum:
                        - Issuer
                        - ClusterIssuer
                        type: string
                      name:
                        description: The issuer's name.
                        type: string
                    required:
                    - name
                    type: object
                  secretRef:
                    description: A Secret in the namespace with `tls.crt`, `tls.key`
                      and `ca.crt`. Changes apply live.
                    type: string
                required:
                - secretRef
                type: object
              volumeClaims:
                description: Metadata for the claims, if the config has `storage`.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for the claims.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for the claims.
                    type: object
                type: object
            required:
            - configRef
            - replicasPerShard
            - shards
            type: object
          status:
            default:
              observedGeneration: -1
              state: Creating
            description: The cluster as the operator last saw it.
            properties:
              accepted:
                description: |-
                  The last spec and config that passed every rule. The operator repairs from them while a change
                  is held back.
                properties:
                  config:
                    description: The resolved config.
                    properties:
                      addresses:
                        description: What members announce to clients.
                        enum:
                        - pod
                        - stable
                        type: string
                      cpu:
                        description: CPU request and limit.
                        type: string
                      image:
                        description: The container image.
                        type: string
                      memory:
                        description: Memory request and limit.
                        type: string
                      pod:
                        description: Pod fields.
                        properties:
                          priorityClassName:
                            description: The pods' PriorityClass.
                            type: string
                          securityContext:
                            description: Replaces the default pod security context,
                              which runs as user and group 999.
                            properties:
                              appArmorProfile:
                                description: |-
                                  appArmorProfile is the AppArmor options to use by the containers in this pod.
                                  Note that this field cannot be set when spec.os.name is windows.
                                properties:
                                  localhostProfile:
                                    description: |-
                                      localhostProfile indicates a profile loaded on the node that should be used.
                                      The profile must be preconfigured on the node to work.
                                      Must match the loaded name of the profile.
                                      Must be set if and only if type is "Localhost".
                                    type: string
                                  type:
                                    description: |-
                                      type indicates which kind of AppArmor profile will be applied.
                                      Valid options are:
                                        Localhost - a profile pre-loaded on the node.
                                        RuntimeDefault - the container runtime's default profile.
                                        Unconfined - no AppArmor enforcement.
                                    type: string
                                required:
                                - type
                                type: object
                              fsGroup:
                                description: |-
                                  A special supplemental group that applies to all containers in a pod.
                                  Some volume types allow the Kubelet to change the ownership of that volume
                                  to be owned by the pod:

                                  1. The owning GID will be the FSGroup
                                  2. The setgid bit is set (new files created in the volume will be owned by FSGroup)
                                  3. The permission bits are OR'd with rw-rw----

                                  If unset, the Kubelet will not modify the ownership and permissions of any volume.
                                  Note that this field cannot be set when spec.os.name is windows.
                                format: int64
                                type: integer
                              fsGroupChangePolicy:
                                description: |-
                                  fsGroupChangePolicy defines behavior of changing ownership and permission of the volume
                                  before being exposed inside Pod. This field will only apply to
                                  volume types which support fsGroup based ownership(and permissions).
                                  It will have no effect on ephemeral volume types such as: secret, configmaps
                                  and emptydir.
                                  Valid values are "OnRootMismatch" and "Always". If not specified, "Always" is used.
                                  Note that this field cannot be set when spec.os.name is windows.
                                type: string
                              runAsGroup:
                                description: |-
                                  The GID to run the entrypoint of the container process.
                                  Uses runtime default if unset.
                                  May also be set in SecurityContext.  If set in both SecurityContext and
                                  PodSecurityContext, the value specified in SecurityContext takes precedence
                                  for that container.
                                  Note that this field cannot be set when spec.os.name is windows.
                                format: int64
                                type: integer
                              runAsNonRoot:
                                description: |-
                                  Indicates that the container must run as a non-root user.
                                  If true, the Kubelet will validate the image at runtime to ensure that it
                                  does not run as UID 0 (root) and fail to start the container if it does.
                                  If unset or false, no such validation will be performed.
                                  May also be set in SecurityContext.  If set in both SecurityContext and
                                  PodSecurityContext, the value specified in SecurityContext takes precedence.
                                type: boolean
                              runAsUser:
                                description: |-
                                  The UID to run the entrypoint of the container process.
                                  Defaults to user specified in image metadata if unspecified.
                                  May also be set in SecurityContext.  If set in both SecurityContext and
                                  PodSecurityContext, the value specified in SecurityContext takes precedence
                                  for that container.
                                  Note that this field cannot be set when spec.os.name is windows.
                                format: int64
                                type: integer
                              seLinuxChangePolicy:
                                description: |-
                                  seLinuxChangePolicy defines how the container's SELinux label is applied to all volumes used by the Pod.
                                  It has no effect on nodes that do not support SELinux or to volumes does not support SELinux.
                                  Valid values are "MountOption" and "Recursive".

                                  "Recursive" means relabeling of all files on all Pod volumes by the container runtime.
                                  This may be slow for large volumes, but allows mixing privileged and unprivileged Pods sharing the same volume on the same node.

                                  "MountOption" mounts all eligible Pod volumes with `-o context` mount option.
                                  This requires all Pods that share the same volume to use the same SELinux label.
                                  It is not possible to share the same volume among privileged and unprivileged Pods.
                                  Eligible volumes are in-tree FibreChannel and iSCSI volumes, and all CSI volumes
                                  whose CSI driver announces SELinux support by setting spec.seLinuxMount: true in their
                                  CSIDriver instance. Other volumes are always re-labelled recursively.

                                  If not specified, "MountOption" is used.

                                  This field affects only Pods that have SELinux label set, either in PodSecurityContext or in SecurityContext of all containers.

                                  All Pods that use the same volume should use the same seLinuxChangePolicy, otherwise some pods can get stuck in ContainerCreating state.
                                  Note that this field cannot be set when spec.os.name is windows.
                                type: string
                              seLinuxOptions:
                                description: |-
                                  The SELinux context to be applied to all containers.
                                  If unspecified, the container runtime will allocate a random SELinux context for each
                                  container.  May also be set in SecurityContext.  If set in
                                  both SecurityContext and PodSecurityContext, the value specified in SecurityContext
                                  takes precedence for that container.
                                  Note that this field cannot be set when spec.os.name is windows.
                                properties:
                                  level:
                                    description: Level is SELinux level label that
                                      applies to the container.
                                    type: string
                                  role:
                                    description: Role is a SELinux role label that
                                      applies to the container.
                                    type: string
                                  type:
                                    description: Type is a SELinux type label that
                                      applies to the container.
                                    type: string
                                  user:
                                    description: User is a SELinux user label that
                                      applies to the container.
                                    type: string
                                type: object
                              seccompProfile:
                                description: |-
                                  The seccomp options to use by the containers in this pod.
                                  Note that this field cannot be set when spec.os.name is windows.
                                properties:
                                  localhostProfile:
                                    description: |-
                                      localhostProfile indicates a profile defined in a file on the node should be used.
                                      The profile must be preconfigured on the node to work.
                                      Must be a descending path, relative to the kubelet's configured seccomp profile location.
                                      Must be set if type is "Localhost". Must NOT be set for any other type.
                                    type: string
                                  type:
                                    description: |-
                                      type indicates which kind of seccomp profile will be applied.
                                      Valid options are:

                                      Localhost - a profile defined in a file on the node should be used.
                                      RuntimeDefault - the container runtime default profile should be used.
                                      Unconfined - no profile should be applied.
                                    type: string
                                required:
                                - type
                                type: object
                              supplementalGroups:
                                description: |-
                                  A list of groups applied to the first process run in each container, in
                                  addition to the container's primary GID and fsGroup (if specified).  If
                                  the SupplementalGroupsPolicy feature is enabled, the
                                  supplementalGroupsPolicy field determines whether these are in addition
                                  to or instead of any group memberships defined in the container image.
                                  If unspecified, no additional groups are added, though group memberships
                                  defined in the container image may still be used, depending on the
                                  supplementalGroupsPolicy field.
                                  Note that this field cannot be set when spec.os.name is windows.
                                items:
                                  format: int64
                                  type: integer
                                type: array
                                x-kubernetes-list-type: atomic
                              supplementalGroupsPolicy:
                                description: |-
                                  Defines how supplemental groups of the first container processes are calculated.
                                  Valid values are "Merge" and "Strict". If not specified, "Merge" is used.
                                  (Alpha) Using the field requires the SupplementalGroupsPolicy feature gate to be enabled
                                  and the container runtime must implement support for this feature.
                                  Note that this field cannot be set when spec.os.name is windows.
                                type: string
                              sysctls:
                                description: |-
                                  Sysctls hold a list of namespaced sysctls used for the pod. Pods with unsupported
                                  sysctls (by the container runtime) might fail to launch.
                                  Note that this field cannot be set when spec.os.name is windows.
                                items:
                                  description: Sysctl defines a kernel parameter to
                                    be set
                                  properties:
                                    name:
                                      description: Name of a property to set
                                      type: string
                                    value:
                                      description: Value of a property to set
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              windowsOptions:
                                description: |-
                                  The Windows specific settings applied to all containers.
                                  If unspecified, the options within a container's SecurityContext will be used.
                                  If set in both SecurityContext and PodSecurityContext, the value specified in SecurityContext takes precedence.
                                  Note that this field cannot be set when spec.os.name is linux.
                                properties:
                                  gmsaCredentialSpec:
                                    description: |-
                                      GMSACredentialSpec is where the GMSA admission webhook
                                      (https://github.com/kubernetes-sigs/windows-gmsa) inlines the contents of the
                                      GMSA credential spec named by the GMSACredentialSpecName field.
                                    type: string
                                  gmsaCredentialSpecName:
                                    description: GMSACredentialSpecName is the name
                                      of the GMSA credential spec to use.
                                    type: string
                                  hostProcess:
                                    description: |-
                                      HostProcess determines if a container should be run as a 'Host Process' container.
                                      All of a Pod's containers must have the same effective HostProcess value
                                      (it is not allowed to have a mix of HostProcess containers and non-HostProcess containers).
                                      In addition, if HostProcess is true then HostNetwork must also be set to true.
                                    type: boolean
                                  runAsUserName:
                                    description: |-
                                      The UserName in Windows to run the entrypoint of the container process.
                                      Defaults to the user specified in image metadata if unspecified.
                                      May also be set in PodSecurityContext. If set in both SecurityContext and
                                      PodSecurityContext, the value specified in SecurityContext takes precedence.
                                    type: string
                                type: object
                            type: object
                          serviceAccountName:
                            description: The pods' ServiceAccount, in each cluster's
                              namespace. Its token is not mounted.
                            type: string
                          terminationGracePeriodSeconds:
                            description: |-
                              How long a deleted primary may wait for its handover. The default is 60. A shard with no
                              replica must copy its data within this time.
                            format: int64
                            minimum: 0
                            type: integer
                          tolerations:
                            description: Tolerations, in addition to `kubernetes.io/arch=arm64:NoSchedule`.
                            items:
                              description: |-
                                The pod this Toleration is attached to tolerates any taint that matches
                                the triple <key,value,effect> using the matching operator <operator>.
                              properties:
                                effect:
                                  description: |-
                                    Effect indicates the taint effect to match. Empty means match all taint effects.
                                    When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                                  type: string
                                key:
                                  description: |-
                                    Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                    If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                                  type: string
                                operator:
                                  description: |-
                                    Operator represents a key's relationship to the value.
                                    Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                    Exists is equivalent to wildcard for value, so that a pod can
                                    tolerate all taints of a particular category.
                                    Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                                  type: string
                                tolerationSeconds:
                                  description: |-
                                    TolerationSeconds represents the period of time the toleration (which must be
                                    of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                    it is not set, which means tolerate the taint forever (do not evict). Zero and
                                    negative values will be treated as 0 (evict immediately) by the system.
                                  format: int64
                                  type: integer
                                value:
                                  description: |-
                                    Value is the taint value the toleration matches to.
                                    If the operator is Exists, the value should be empty, otherwise just a regular string.
                                  type: string
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      pullSecrets:
                        description: Names of image pull Secrets.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      settings:
                        additionalProperties:
                          type: string
                        description: Valkey settings under their canonical names,
                          without those that the operator forces.
                        type: object
                      volume:
                        description: Each server's claim.
                        properties:
                          size:
                            description: Its size.
                            type: string
                          storageClassName:
                            description: Its StorageClass. Unset means the default
                              one.
                            type: string
                        required:
                        - size
                        type: object
                    required:
                    - image
                    type: object
                  configUsers:
                    description: Names of the users that came from the config.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  restart:
                    description: A digest of the last restart that was asked for.
                    type: string
                  spec:
                    description: The cluster's spec, without its users, and with the
                      number of shards that is in force.
                    properties:
                      acl:
                        description: Users, in addition to the config's. A username
                          may not appear in both. Changes apply live.
                        items:
                          description: |-
                            ACLBinding is a Valkey user. With any binding the `default` user is shut, unless a binding names it.
                            It needs at least one of `connectionSecretName`, `passwordSecretRef` and `passwordHashes`.
                          properties:
                            connectionSecretName:
                              description: |-
                                A Secret that the operator creates, with all that an application needs: `uri`, `host`, `port`,
                                `username`, `password` and with TLS `ca.crt`. The password is that of `passwordSecretRef`, or else a
                                random one. Only a cluster's own bindings may have it.
                              type: string
                            passwordHashes:
                              description: SHA-256 digests of the user's passwords,
                                each 64 lower-case hex digits. List two to rotate.
                              items:
                                type: string
                              maxItems: 8
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: atomic
                            passwordSecretRef:
                              description: |-
                                A Secret in the cluster's namespace whose key `password` is the user's password. It must have the
                                label `valkey.gomomento.com/use: password`, and is never written.
                              type: string
                            permissions:
                              description: What the user may do. The first is the
                                user's root rule and each further one a selector.
                              items:
                                description: Permission grants a role's commands on
                                  some keys and channels.
                                properties:
                                  channels:
                                    description: Glob patterns of the Pub/Sub channels
                                      that may be used, each at most 128 characters.
                                    items:
                                      type: string
                                    maxItems: 16
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  keys:
                                    description: The keys that the commands may touch.
                                    items:
                                      description: KeyPattern grants access to the
                                        keys that match it.
                                      properties:
                                        access:
                                          default: readwrite
                                          description: Whether the keys may be read,
                                            written or both.
                                          enum:
                                          - read
                                          - write
                                          - readwrite
                                          type: string
                                        pattern:
                                          description: A glob pattern of at most 256
                                            characters, such as `app:*`.
                                          type: string
                                      required:
                                      - pattern
                                      type: object
                                    maxItems: 16
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  roleRef:
                                    description: The ValkeyRole whose commands are
                                      granted.
                                    type: string
                                required:
                                - keys
                                - roleRef
                                type: object
                              maxItems: 16
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: atomic
                            previousPasswordSeconds:
                              description: How long a password from a Secret still
                                works after it was changed. The default is 600.
                              format: int32
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                            username:
                              description: 'The user''s name: at most 128 letters,
                                digits, `_` and `-`, not starting with `_momento_`.'
                              type: string
                          required:
                          - permissions
                          - username
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      autoscaling:
                        description: Lets the operator add and remove shards as the
                          load changes.
                        properties:
                          maxShards:
                            description: The most shards.
                            format: int32
                            maximum: 2147483647
                            minimum: 1
                            type: integer
                          minShards:
                            description: The fewest shards.
                            format: int32
                            maximum: 2147483647
                            minimum: 1
                            type: integer
                          scaleIn:
                            description: A shard is removed when every member has
                              stayed under all of these for a window. Without it,
                              none ever is.
                            properties:
                              bandwidthMbps:
                                description: Megabits a second, in plus out.
                                format: int32
                                maximum: 2147483647
                                minimum: 1
                                type: integer
                              cpuPercent:
                                description: A share of the CPU limit.
                                format: int32
                                maximum: 100
                                minimum: 1
                                type: integer
                              memoryPercent:
                                description: A share of `maxmemory`, or without that
                                  of the memory limit.
                                format: int32
                                maximum: 100
                                minimum: 1
                                type: integer
                            type: object
                          scaleInCooldownSeconds:
                            description: The least time between two scale-ins. The
                              default is 900.
                            format: int32
                            maximum: 2147483647
                            minimum: 0
                            type: integer
                          scaleInWindowSeconds:
                            description: That window. The default is 300.
                            format: int32
                            maximum: 2147483647
                            minimum: 1
                            type: integer
                          scaleOut:
                            description: Shards are added when any primary reaches
                              any of these.
                            properties:
                              bandwidthMbps:
                                description: Megabits a second, in plus out.
                                format: int32
                                maximum: 2147483647
                                minimum: 1
                                type: integer
                              cpuPercent:
                                description: A share of the CPU limit.
                                format: int32
                                maximum: 100
                                minimum: 1
                                type: integer
                              memoryPercent:
                                description: A share of `maxmemory`, or without that
                                  of the memory limit.
                                format: int32
                                maximum: 100
                                minimum: 1
                                type: integer
                            type: object
                          scaleOutCooldownSeconds:
                            description: The least time between two scale-outs. The
                              default is 180.
                            format: int32
                            maximum: 2147483647
                            minimum: 0
                            type: integer
                        required:
                        - maxShards
                        - minShards
                        - scaleOut
                        type: object
                      backup:
                        description: Where and when the cluster is backed up.
                        properties:
                          keep:
                            description: How many completed scheduled backups are
                              kept. Older ones are deleted from the store. Unset means
                              all.
                            format: int32
                            maximum: 1000
                            minimum: 1
                            type: integer
                          podAnnotations:
                            additionalProperties:
                              type: string
                            description: Annotations for those pods.
                            type: object
                          podLabels:
                            additionalProperties:
                              type: string
                            description: Labels for those pods.
                            type: object
                          schedule:
                            description: A cron expression of five fields, in UTC.
                              Unset means that backups are made only on request.
                            type: string
                          serviceAccountName:
                            description: One that the config's `policy.jobServiceAccounts`
                              lists. Unset means the config's own.
                            type: string
                          store:
                            description: Each backup gets a folder under its URL.
                            properties:
                              endpoint:
                                description: The store's address, as in `http://minio.storage:9000`.
                                  Unset means Amazon's.
                                type: string
                              region:
                                description: The bucket's region. Unset means that
                                  the store is asked.
                                type: string
                              secretRef:
                                description: |-
                                  A Secret with `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY`, optionally `ca.crt`, and the label
                                  `valkey.gomomento.com/use: store`. Unset means the workload identity of the Job's pod.
                                type: string
                              url:
                                description: As in `s3://bucket/prefix`.
                                type: string
                            required:
                            - url
                            type: object
                        required:
                        - store
                        type: object
                      configRef:
                        description: The ValkeyConfig to run.
                        type: string
                      deletionProtection:
                        description: While true, deleting the cluster is refused.
                          Deleting its namespace is not.
                        type: boolean
                      external:
                        description: |-
                          Opens the cluster to clients outside Kubernetes, live. It needs users, and a config whose policy allows
                          it. In cluster mode Valkey announces one address to all, so clients inside are sent there too.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations for the Service.
                            type: object
                          host:
                            description: The DNS name or IP address that clients dial.
                              By default the load balancer's; NodePort needs one.
                            type: string
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels for the Service. They never enter
                              its selector.
                            type: object
                          loadBalancerClass:
                            description: Picks the load balancer's implementation.
                              It cannot change while the Service is a LoadBalancer.
                            type: string
                          port:
                            description: |-
                              The port that reaches any member. The members' own ports follow it. By default 6379 on a load
                              balancer, and with NodePort whichever ports Kubernetes picks.
                            format: int32
                            maximum: 63000
                            minimum: 1
                            type: integer
                          sourceRanges:
                            description: The CIDR ranges that the load balancer admits.
                              Clients inside Kubernetes dial it too.
                            items:
                              type: string
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: atomic
                          type:
                            description: The Service's type. The config's `policy.external.types`
                              must list it.
                            enum:
                            - LoadBalancer
                            - NodePort
                            type: string
                        required:
                        - type
                        type: object
                      maintenanceWindow:
                        description: When a roll that the menu has caused may start
                          a shard. Unset means at any time.
                        properties:
                          duration:
                            description: How long it stays open, such as `2h` or `90m`.
                            type: string
                          schedule:
                            description: When it opens, in five cron fields.
                            type: string
                          timeZone:
                            description: The schedule's time zone, such as `Europe/Berlin`.
                              The default is UTC.
                            type: string
                        required:
                        - duration
                        - schedule
                        type: object
                      mode:
                        description: |-
                          `cluster`, the default, or `standalone`: one shard without cluster mode, for any client that takes
                          a `redis://` URL. It is fixed at creation.
                        enum:
                        - cluster
                        - standalone
                        type: string
                      paused:
                        description: |-
                          While true, the operator observes and reports, and changes nothing, not even to repair.
                          Deletion still works.
                        type: boolean
                      placement:
                        description: Where the pods run.
                        properties:
                          nodeSelector:
                            additionalProperties:
                              type: string
                            description: The pods' node selector. A change replaces
                              pods.
                            type: object
                          zoneSpread:
                            description: |-
                              Whether spreading each shard over zones is preferred or enforced. Unset means the operator's
                              default. A change reaches future pods only.
                            enum:
                            - bestEffort
                            - required
                            type: string
                          zones:
                            description: The values of `topology.kubernetes.io/zone`
                              that pods may run in, in any order. A change replaces
                              pods.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      podAnnotations:
                        additionalProperties:
                          type: string
                        description: Annotations for every pod, applied live. No key
                          may be under `valkey.gomomento.com/`.
                        type: object
                      podLabels:
                        additionalProperties:
                          type: string
                        description: |-
                          Labels for every pod, applied live. No key may be under `valkey.gomomento.com/`, and the
                          operator's own labels win.
                        type: object
                      readService:
                        description: Metadata for a standalone's Service `{cluster}-ro`,
                          which leads to its replicas.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations for the Service.
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels for the Service. They never enter
                              its selector.
                            type: object
                        type: object
                      replicasPerShard:
                        description: Replicas in each shard, not counting the primary.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      service:
                        description: Metadata for the cluster's Service.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations for the Service.
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels for the Service. They never enter
                              its selector.
                            type: object
                        type: object
                      shards:
                        description: The number of shards. A change moves slots. A
                          standalone has 1. With `autoscaling` it is only the first
                          count.
                        format: int32
                        maximum: 2147483647
                        minimum: 1
                        type: integer
                      source:
                        description: |-
                          Fills a new cluster, which admits no client until that has ended. It is fixed at creation, and may be
                          removed afterwards.
                        properties:
                          backupRef:
                            description: A ValkeyBackup in the namespace.
                            type: string
                          podAnnotations:
                            additionalProperties:
                              type: string
                            description: Annotations for those pods.
                            type: object
                          podLabels:
                            additionalProperties:
                              type: string
                            description: Labels for those pods.
                            type: object
                          server:
                            description: A running Redis or Valkey, which is only
                              read.
                            properties:
                              address:
                                description: The host and port of a single server,
                                  or of any member of a cluster.
                                type: string
                              cutover:
                                description: Set it once the source's writers have
                                  stopped. The cluster then takes what is left, and
                                  opens.
                                type: boolean
                              secretRef:
                                description: |-
                                  A Secret with the label `valkey.gomomento.com/use: source` and any of `username`, `password`, `ca.crt`,
                                  `tls.crt` and `tls.key`.
                                type: string
                              tls:
                                description: Whether the server speaks TLS.
                                type: boolean
                            required:
                            - address
                            type: object
                          serviceAccountName:
                            description: One that the config's `policy.jobServiceAccounts`
                              lists. Unset means the config's own.
                            type: string
                          store:
                            description: A backup's folder, a folder of `.rdb` files,
                              or one such file.
                            properties:
                              endpoint:
                                description: The store's address, as in `http://minio.storage:9000`.
                                  Unset means Amazon's.
                                type: string
                              region:
                                description: The bucket's region. Unset means that
                                  the store is asked.
                                type: string
                              secretRef:
                                description: |-
                                  A Secret with `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY`, optionally `ca.crt`, and the label
                                  `valkey.gomomento.com/use: store`. Unset means the workload identity of the Job's pod.
                                type: string
                              url:
                                description: As in `s3://bucket/prefix`.
                                type: string
                            required:
                            - url
                            type: object
                        type: object
                      tls:
                        description: Serves TLS only. Whether this field is present
                          is fixed at creation.
                        properties:
                          clientAuth:
                            description: Whether clients must present a certificate.
                              The default is `none`. A change applies live, to new
                              connections.
                            enum:
                            - none
                            - optional
                            - required
                            type: string
                          clientCA:
                            description: |-
                              A Secret whose `ca.crt` has further CAs for clients. Valkey has one trust list, so whoever has a
                              certificate from one of them can also reach the cluster bus.
                            type: string
                          issuerRef:
                            description: A cert-manager issuer. The operator then
                              owns a Certificate that fills `secretRef`.
                            properties:
                              group:
                                description: The issuer's API group, which can only
                                  be cert-manager's.
                                enum:
                                - cert-manager.io
                                type: string
                              kind:
                                default: Issuer
                                description: An Issuer in the namespace, or a ClusterIssuer
                                  that the config's policy lists.
                                enum:
                                - Issuer
                                - ClusterIssuer
                                type: string
                              name:
                                description: The issuer's name.
                                type: string
                            required:
                            - name
                            type: object
                          secretRef:
                            description: A Secret in the namespace with `tls.crt`,
                              `tls.key` and `ca.crt`. Changes apply live.
                            type: string
                        required:
                        - secretRef
                        type: object
                      volumeClaims:
                        description: Metadata for the claims, if the config has `storage`.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations for the claims.
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels for the claims.
                            type: object
                        type: object
                    required:
                    - configRef
                    - replicasPerShard
                    - shards
                    type: object
                required:
                - config
                - spec
                type: object
              autoscaling:
                description: Set while `spec.autoscaling` is in force.
                properties:
                  desiredShards:
                    description: The number of shards that is in force, in place of
                      `spec.shards`.
                    format: int32
                    type: integer
                  lastScaleInTime:
                    description: When that was last lowered.
                    format: date-time
                    type: string
                  lastScaleOutTime:
                    description: When that was last raised.
                    format: date-time
                    type: string
                required:
                - desiredShards
                type: object
              binding:
                description: The first connection Secret, for Service Binding.
                properties:
                  name:
                    description: The Secret's name.
                    type: string
                required:
                - name
                type: object
              conditions:
                description: |-
                  `Available`: every slot is served. `Ready`: all matches the spec. `Reconciling`: at work, with
                  the step. `Stalled`: needs a person, with the cause and the cure. `MemoryFull`: a shard refuses writes.
                  `ScalingLimited`: autoscaling cannot help. `CertificateExpiringSoon`: it is time to renew.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              external:
                description: Where clients outside Kubernetes connect, once `spec.external`
                  is in force.
                properties:
                  host:
                    description: A DNS name or IP address.
                    type: string
                  port:
                    description: The port that always reaches some member.
                    format: int32
                    type: integer
                required:
                - host
                - port
                type: object
              handedOver:
                description: The value of the annotation `valkey.gomomento.com/hand-over`
                  that has been served.
                type: string
              lastBackup:
                description: The newest backup that has completed.
                properties:
                  name:
                    description: The ValkeyBackup's name.
                    type: string
                  time:
                    description: The instant that it holds.
                    format: date-time
                    type: string
                  url:
                    description: Its folder.
                    type: string
                required:
                - name
                - time
                - url
                type: object
              lastDataLoss:
                description: When a shard last came back empty, or from a stale copy.
                properties:
                  partial:
                    description: True if the slots kept their older keys, and lost
                      only the writes that a stale copy had missed.
                    type: boolean
                  slots:
                    description: The slots that lost their keys, such as `0-5460`.
                    type: string
                  time:
                    description: When the loss was found.
                    format: date-time
                    type: string
                required:
                - slots
                - time
                type: object
              lastScheduleTime:
                description: The time up to which `backup.schedule` has been served.
                format: date-time
                type: string
              message:
                description: Why the cluster is invalid or stalled. Empty otherwise.
                type: string
              nodes:
                description: Names of the members.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              primary:
                description: Whom the operator has chosen as a standalone's primary.
                  It is stored before that member takes a write.
                properties:
                  formerOffset:
                    description: The offset up to which the two are the same.
                    format: int64
                    type: integer
                  formerReplicationID:
                    description: That of the primary before it.
                    type: string
                  name:
                    description: The ValkeyNode's name.
                    type: string
                  predecessor:
                    description: The ValkeyNode that it replaces, until it is seen
                      to serve.
                    type: string
                  replicationID:
                    description: The replication ID of the last primary that served.
                      Copies that continue it are preferred.
                    type: string
                required:
                - name
                type: object
              rollout:
                description: Set while the cluster takes a change of the menu under
                  a `rollout` or a `maintenanceWindow`.
                properties:
                  cause:
                    description: Why it is halted or passed over.
                    type: string
                  changes:
                    description: What changes.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  from:
                    description: A digest of the config that it had.
                    type: string
                  lostMember:
                    description: True once a server has exited on the change. That
                      halt does not end with its repair.
                    type: boolean
                  own:
                    description: A digest of what the cluster's own spec said of its
                      pods when it began. A stall after a change of that is its own.
                    type: string
                  phase:
                    description: |-
                      `Updating` and `Soaking` hold a place in the rollout, and `Halted` stops it. `PassedOver` goes on without a place.
                      `Interrupted` has shards left to roll, and waits for a window or a place.
                    enum:
                    - Updating
                    - Soaking
                    - Halted
                    - PassedOver
                    - Interrupted
                    type: string
                  revision:
                    description: The revision of the pods that the change calls for.
                      A roll to any other is the cluster's own.
                    type: string
                  since:
                    description: When that phase began.
                    format: date-time
                    type: string
                  to:
                    description: A digest of the config that it takes.
                    type: string
                required:
                - from
                - phase
                - since
                - to
                type: object
              shardCount:
                description: The number of shards that own slots.
                format: int32
                type: integer
              shards:
                description: Each shard's members and slots.
                items:
                  description: ShardStatus describes one shard.
                  properties:
                    index:
                      description: The value of the pods' `valkey.gomomento.com/shard-index`
                        label.
                      format: int32
                      type: integer
                    memoryLimit:
                      description: The primary's `maxmemory`, or without that its
                        memory limit.
                      type: string
                    memoryPercent:
                      description: How much of that it uses, rounded down to a step
                        of 10.
                      format: int32
                      type: integer
                    primary:
                      description: The ValkeyNode that is the primary.
                      type: string
                    replicas:
                      description: The ValkeyNodes that follow it.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    slots:
                      description: The shard's slots, such as `0-5460,9000`. A standalone
                        counts as having all.
                      type: string
                  required:
                  - index
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              soaked:
                description: A digest of the last config that it has taken in its
                  turn, and soaked on. Others may then follow.
                type: string
              source:
                description: How far the cluster is with `spec.source`.
                properties:
                  attempts:
                    description: How many Jobs have been started.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  bytes:
                    description: How much of the source's snapshots has been read.
                    format: int64
                    type: integer
                  failures:
                    description: How many of them have failed. One that gave way to
                      a change of the cluster has not.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  keys:
                    description: How many keys have arrived.
                    format: int64
                    type: integer
                  lagBytes:
                    description: How far the cluster is behind the server that it
                      follows.
                    format: int64
                    type: integer
                  lastFailure:
                    description: Why the last one ended early.
                    type: string
                  phase:
                    description: '`Pending` while no Job runs, `Copying`, for a server
                      `Following`, and `Completed`.'
                    enum:
                    - Pending
                    - Copying
                    - Following
                    - Completed
                    type: string
                  retryAt:
                    description: When the next may start.
                    format: date-time
                    type: string
                  whole:
                    description: True while the cluster holds a complete copy of the
                      server, however old. Removing `spec.source` then opens it.
                    type: boolean
                required:
                - phase
                type: object
              state:
                default: Creating
                description: |-
                  `Creating`, then `Active`, which it stays through scaling, rolls and repairs. `Invalid` while the
                  TLS Secret is unusable. `Updating` and `Failed` are never reported.
                enum:
                - Creating
                - Active
                - Updating
                - Invalid
                - Failed
                type: string
              systemPasswords:
                description: Set from the first rotation of the system passwords on.
                properties:
                  rotation:
                    description: The value of the annotation `valkey.gomomento.com/rotate-system-passwords`
                      whose rotation ended last.
                    type: string
                  secretName:
                    description: The Secret that holds them.
                    type: string
                required:
                - secretName
                type: object
              targetSpec:
                description: |-
                  The spec that bootstrap works toward. It follows the spec until the first slot is assigned,
                  then stands until the cluster is `Active`.
                properties:
                  acl:
                    description: Users, in addition to the config's. A username may
                      not appear in both. Changes apply live.
                    items:
                      description: |-
                        ACLBinding is a Valkey user. With any binding the `default` user is shut, unless a binding names it.
                        It needs at least one of `connectionSecretName`, `passwordSecretRef` and `passwordHashes`.
                      properties:
                        connectionSecretName:
                          description: |-
                            A Secret that the operator creates, with all that an application needs: `uri`, `host`, `port`,
                            `username`, `password` and with TLS `ca.crt`. The password is that of `passwordSecretRef`, or else a
                            random one. Only a cluster's own bindings may have it.
                          type: string
                        passwordHashes:
                          description: SHA-256 digests of the user's passwords, each
                            64 lower-case hex digits. List two to rotate.
                          items:
                            type: string
                          maxItems: 8
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        passwordSecretRef:
                          description: |-
                            A Secret in the cluster's namespace whose key `password` is the user's password. It must have the
                            label `valkey.gomomento.com/use: password`, and is never written.
                          type: string
                        permissions:
                          description: What the user may do. The first is the user's
                            root rule and each further one a selector.
                          items:
                            description: Permission grants a role's commands on some
                              keys and channels.
                            properties:
                              channels:
                                description: Glob patterns of the Pub/Sub channels
                                  that may be used, each at most 128 characters.
                                items:
                                  type: string
                                maxItems: 16
                                type: array
                                x-kubernetes-list-type: atomic
                              keys:
                                description: The keys that the commands may touch.
                                items:
                                  description: KeyPattern grants access to the keys
                                    that match it.
                                  properties:
                                    access:
                                      default: readwrite
                                      description: Whether the keys may be read, written
                                        or both.
                                      enum:
                                      - read
                                      - write
                                      - readwrite
                                      type: string
                                    pattern:
                                      description: A glob pattern of at most 256 characters,
                                        such as `app:*`.
                                      type: string
                                  required:
                                  - pattern
                                  type: object
                                maxItems: 16
                                type: array
                                x-kubernetes-list-type: atomic
                              roleRef:
                                description: The ValkeyRole whose commands are granted.
                                type: string
                            required:
                            - keys
                            - roleRef
                            type: object
                          maxItems: 16
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        previousPasswordSeconds:
                          description: How long a password from a Secret still works
                            after it was changed. The default is 600.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        username:
                          description: 'The user''s name: at most 128 letters, digits,
                            `_` and `-`, not starting with `_momento_`.'
                          type: string
                      required:
                      - permissions
                      - username
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  autoscaling:
                    description: Lets the operator add and remove shards as the load
                      changes.
                    properties:
                      maxShards:
                        description: The most shards.
                        format: int32
                        maximum: 2147483647
                        minimum: 1
                        type: integer
                      minShards:
                        description: The fewest shards.
                        format: int32
                        maximum: 2147483647
                        minimum: 1
                        type: integer
                      scaleIn:
                        description: A shard is removed when every member has stayed
                          under all of these for a window. Without it, none ever is.
                        properties:
                          bandwidthMbps:
                            description: Megabits a second, in plus out.
                            format: int32
                            maximum: 2147483647
                            minimum: 1
                            type: integer
                          cpuPercent:
                            description: A share of the CPU limit.
                            format: int32
                            maximum: 100
                            minimum: 1
                            type: integer
                          memoryPercent:
                            description: A share of `maxmemory`, or without that of
                              the memory limit.
                            format: int32
                            maximum: 100
                            minimum: 1
                            type: integer
                        type: object
                      scaleInCooldownSeconds:
                        description: The least time between two scale-ins. The default
                          is 900.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      scaleInWindowSeconds:
                        description: That window. The default is 300.
                        format: int32
                        maximum: 2147483647
                        minimum: 1
                        type: integer
                      scaleOut:
                        description: Shards are added when any primary reaches any
                          of these.
                        properties:
                          bandwidthMbps:
                            description: Megabits a second, in plus out.
                            format: int32
                            maximum: 2147483647
                            minimum: 1
                            type: integer
                          cpuPercent:
                            description: A share of the CPU limit.
                            format: int32
                            maximum: 100
                            minimum: 1
                            type: integer
                          memoryPercent:
                            description: A share of `maxmemory`, or without that of
                              the memory limit.
                            format: int32
                            maximum: 100
                            minimum: 1
                            type: integer
                        type: object
                      scaleOutCooldownSeconds:
                        description: The least time between two scale-outs. The default
                          is 180.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                    required:
                    - maxShards
                    - minShards
                    - scaleOut
                    type: object
                  backup:
                    description: Where and when the cluster is backed up.
                    properties:
                      keep:
                        description: How many completed scheduled backups are kept.
                          Older ones are deleted from the store. Unset means all.
                        format: int32
                        maximum: 1000
                        minimum: 1
                        type: integer
                      podAnnotations:
                        additionalProperties:
                          type: string
                        description: Annotations for those pods.
                        type: object
                      podLabels:
                        additionalProperties:
                          type: string
                        description: Labels for those pods.
                        type: object
                      schedule:
                        description: A cron expression of five fields, in UTC. Unset
                          means that backups are made only on request.
                        type: string
                      serviceAccountName:
                        description: One that the config's `policy.jobServiceAccounts`
                          lists. Unset means the config's own.
                        type: string
                      store:
                        description: Each backup gets a folder under its URL.
                        properties:
                          endpoint:
                            description: The store's address, as in `http://minio.storage:9000`.
                              Unset means Amazon's.
                            type: string
                          region:
                            description: The bucket's region. Unset means that the
                              store is asked.
                            type: string
                          secretRef:
                            description: |-
                              A Secret with `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY`, optionally `ca.crt`, and the label
                              `valkey.gomomento.com/use: store`. Unset means the workload identity of the Job's pod.
                            type: string
                          url:
                            description: As in `s3://bucket/prefix`.
                            type: string
                        required:
                        - url
                        type: object
                    required:
                    - store
                    type: object
                  configRef:
                    description: The ValkeyConfig to run.
                    type: string
                  deletionProtection:
                    description: While true, deleting the cluster is refused. Deleting
                      its namespace is not.
                    type: boolean
                  external:
                    description: |-
                      Opens the cluster to clients outside Kubernetes, live. It needs users, and a config whose policy allows
                      it. In cluster mode Valkey announces one address to all, so clients inside are sent there too.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for the Service.
                        type: object
                      host:
                        description: The DNS name or IP address that clients dial.
                          By default the load balancer's; NodePort needs one.
                        type: string
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels for the Service. They never enter its
                          selector.
                        type: object
                      loadBalancerClass:
                        description: Picks the load balancer's implementation. It
                          cannot change while the Service is a LoadBalancer.
                        type: string
                      port:
                        description: |-
                          The port that reaches any member. The members' own ports follow it. By default 6379 on a load
                          balancer, and with NodePort whichever ports Kubernetes picks.
                        format: int32
                        maximum: 63000
                        minimum: 1
                        type: integer
                      sourceRanges:
                        description: The CIDR ranges that the load balancer admits.
                          Clients inside Kubernetes dial it too.
                        items:
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      type:
                        description: The Service's type. The config's `policy.external.types`
                          must list it.
                        enum:
                        - LoadBalancer
                        - NodePort
                        type: string
                    required:
                    - type
                    type: object
                  maintenanceWindow:
                    description: When a roll that the menu has caused may start a
                      shard. Unset means at any time.
                    properties:
                      duration:
                        description: How long it stays open, such as `2h` or `90m`.
                        type: string
                      schedule:
                        description: When it opens, in five cron fields.
                        type: string
                      timeZone:
                        description: The schedule's time zone, such as `Europe/Berlin`.
                          The default is UTC.
                        type: string
                    required:
                    - duration
                    - schedule
                    type: object
                  mode:
                    description: |-
                      `cluster`, the default, or `standalone`: one shard without cluster mode, for any client that takes
                      a `redis://` URL. It is fixed at creation.
                    enum:
                    - cluster
                    - standalone
                    type: string
                  paused:
                    description: |-
                      While true, the operator observes and reports, and changes nothing, not even to repair.
                      Deletion still works.
                    type: boolean
                  placement:
                    description: Where the pods run.
                    properties:
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: The pods' node selector. A change replaces pods.
                        type: object
                      zoneSpread:
                        description: |-
                          Whether spreading each shard over zones is preferred or enforced. Unset means the operator's
                          default. A change reaches future pods only.
                        enum:
                        - bestEffort
                        - required
                        type: string
                      zones:
                        description: The values of `topology.kubernetes.io/zone` that
                          pods may run in, in any order. A change replaces pods.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  podAnnotations:
                    additionalProperties:
                      type: string
                    description: Annotations for every pod, applied live. No key may
                      be under `valkey.gomomento.com/`.
                    type: object
                  podLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      Labels for every pod, applied live. No key may be under `valkey.gomomento.com/`, and the
                      operator's own labels win.
                    type: object
                  readService:
                    description: Metadata for a standalone's Service `{cluster}-ro`,
                      which leads to its replicas.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for the Service.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels for the Service. They never enter its
                          selector.
                        type: object
                    type: object
                  replicasPerShard:
                    description: Replicas in each shard, not counting the primary.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  service:
                    description: Metadata for the cluster's Service.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for the Service.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels for the Service. They never enter its
                          selector.
                        type: object
                    type: object
                  shards:
                    description: The number of shards. A change moves slots. A standalone
                      has 1. With `autoscaling` it is only the first count.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  source:
                    description: |-
                      Fills a new cluster, which admits no client until that has ended. It is fixed at creation, and may be
                      removed afterwards.
                    properties:
                      backupRef:
                        description: A ValkeyBackup in the namespace.
                        type: string
                      podAnnotations:
                        additionalProperties:
                          type: string
                        description: Annotations for those pods.
                        type: object
                      podLabels:
                        additionalProperties:
                          type: string
                        description: Labels for those pods.
                        type: object
                      server:
                        description: A running Redis or Valkey, which is only read.
                        properties:
                          address:
                            description: The host and port of a single server, or
                              of any member of a cluster.
                            type: string
                          cutover:
                            description: Set it once the source's writers have stopped.
                              The cluster then takes what is left, and opens.
                            type: boolean
                          secretRef:
                            description: |-
                              A Secret with the label `valkey.gomomento.com/use: source` and any of `username`, `password`, `ca.crt`,
                              `tls.crt` and `tls.key`.
                            type: string
                          tls:
                            description: Whether the server speaks TLS.
                            type: boolean
                        required:
                        - address
                        type: object
                      serviceAccountName:
                        description: One that the config's `policy.jobServiceAccounts`
                          lists. Unset means the config's own.
                        type: string
                      store:
                        description: A backup's folder, a folder of `.rdb` files,
                          or one such file.
                        properties:
                          endpoint:
                            description: The store's address, as in `http://minio.storage:9000`.
                              Unset means Amazon's.
                            type: string
                          region:
                            description: The bucket's region. Unset means that the
                              store is asked.
                            type: string
                          secretRef:
                            description: |-
                              A Secret with `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY`, optionally `ca.crt`, and the label
                              `valkey.gomomento.com/use: store`. Unset means the workload identity of the Job's pod.
                            type: string
                          url:
                            description: As in `s3://bucket/prefix`.
                            type: string
                        required:
                        - url
                        type: object
                    type: object
                  tls:
                    description: Serves TLS only. Whether this field is present is
                      fixed at creation.
                    properties:
                      clientAuth:
                        description: Whether clients must present a certificate. The
                          default is `none`. A change applies live, to new connections.
                        enum:
                        - none
                        - optional
                        - required
                        type: string
                      clientCA:
                        description: |-
                          A Secret whose `ca.crt` has further CAs for clients. Valkey has one trust list, so whoever has a
                          certificate from one of them can also reach the cluster bus.
                        type: string
                      issuerRef:
                        description: A cert-manager issuer. The operator then owns
                          a Certificate that fills `secretRef`.
                        properties:
                          group:
                            description: The issuer's API group, which can only be
                              cert-manager's.
                            enum:
                            - cert-manager.io
                            type: string
                          kind:
                            default: Issuer
                            description: An Issuer in the namespace, or a ClusterIssuer
                              that the config's policy lists.
                            enum:
                            - Issuer
                            - ClusterIssuer
                            type: string
                          name:
                            description: The issuer's name.
                            type: string
                        required:
                        - name
                        type: object
                      secretRef:
                        description: A Secret in the namespace with `tls.crt`, `tls.key`
                          and `ca.crt`. Changes apply live.
                        type: string
                    required:
                    - secretRef
                    type: object
                  volumeClaims:
                    description: Metadata for the claims, if the config has `storage`.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for the claims.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels for the claims.
                        type: object
                    type: object
                required:
                - configRef
                - replicasPerShard
                - shards
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.shards
        statusReplicasPath: .status.shardCount
      status: {}
