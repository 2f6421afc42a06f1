---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: valkeynodes.valkey.gomomento.com
spec:
  group: valkey.gomomento.com
  names:
    categories:
    - valkey
    kind: ValkeyNode
    listKind: ValkeyNodeList
    plural: valkeynodes
    singular: valkeynode
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .spec.image
      name: Image
      type: string
    - jsonPath: .spec.lifecycle
      name: Lifecycle
      type: string
    - jsonPath: .spec.shardIndex
      name: Shard
      type: integer
    - jsonPath: .status.role
      name: Role
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.sync
      name: Sync
      priority: 1
      type: string
    - jsonPath: .status.host
      name: Host
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ValkeyNode is one member of a cluster, with one pod for its whole
          life. Only the operator writes it.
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
            description: What the server was started with.
            properties:
              attempt:
                description: How many nodes before this one died in a row while joining.
                  It sets the back-off.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              clusterName:
                description: The ValkeyCluster that this node belongs to.
                type: string
              cpu:
                description: CPU request and limit.
                type: string
              image:
                description: The container image.
                type: string
              lifecycle:
                default: Active
                description: '`Joining` until the node is a full member with its data,
                  then `Active`, and at last `Leaving`.'
                enum:
                - Joining
                - Active
                - Leaving
                type: string
              memory:
                description: Memory request and limit.
                type: string
              placement:
                description: Where the pod may run.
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
              pod:
                description: Pod fields from the config.
                properties:
                  priorityClassName:
                    description: The pods' PriorityClass.
                    type: string
                  securityContext:
                    description: Replaces the default pod security context, which
                      runs as user and group 999.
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
                            description: Level is SELinux level label that applies
                              to the container.
                            type: string
                          role:
                            description: Role is a SELinux role label that applies
                              to the container.
                            type: string
                          type:
                            description: Type is a SELinux type label that applies
                              to the container.
                            type: string
                          user:
                            description: User is a SELinux user label that applies
                              to the container.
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
                          description: Sysctl defines a kernel parameter to be set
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
                            description: GMSACredentialSpecName is the name of the
                              GMSA credential spec to use.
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
                    description: The pods' ServiceAccount, in each cluster's namespace.
                      Its token is not mounted.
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
              restart:
                description: A digest of the last restart that was asked for before
                  it was made.
                type: string
              shardIndex:
                description: The shard that this node belongs to.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              tlsSecret:
                description: The Secret with the TLS material that the pod mounts.
                type: string
              valkeySettings:
                additionalProperties:
                  type: string
                description: The settings that the server started with, forced ones
                  included and passwords left out.
                type: object
              volume:
                description: Its claim, which has the node's name.
                properties:
                  size:
                    description: Its size.
                    type: string
                  storageClassName:
                    description: Its StorageClass. Unset means the default one.
                    type: string
                required:
                - size
                type: object
            required:
            - clusterName
            - image
            - shardIndex
            type: object
          status:
            description: The server as the operator last saw it.
            properties:
              endedAt:
                description: When that last server exited. Of the two ends of a slot
                  move, the one that ran longer has the latest writes.
                format: date-time
                type: string
              failedToLoad:
                description: True if one of those could not load the files, so that
                  the next takes what it can read.
                type: boolean
              heardEpoch:
                description: The epoch that they start with, if the last server may
                  have taken over slots that their source has served since.
                format: int64
                minimum: 0
                type: integer
              held:
                description: How many servers have been started on its volume since
                  that last served. While it is not 0, the server takes no write.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              host:
                description: The Kubernetes node that its pod is on.
                type: string
              live:
                description: What has changed in place since the server started.
                properties:
                  aclRevision:
                    description: The revision of the ACL file that the server reported
                      after its last load.
                    type: string
                  anonymous:
                    description: Whether connections without a password may be open.
                    type: boolean
                  passwords:
                    description: The stage of a rotation of the system passwords that
                      the server has reached.
                    type: string
                  settings:
                    additionalProperties:
                      type: string
                    description: Settings that the operator has set since the start.
                      They override `spec.valkeySettings`.
                    type: object
                  tlsRevision:
                    description: The revision of the TLS material that the server
                      has loaded.
                    type: string
                  unconfirmed:
                    description: Settings that are being changed, whose value on the
                      server is not known.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              nodeID:
                description: Valkey's node ID, or in a standalone its run ID.
                type: string
              podIP:
                description: The pod's address.
                type: string
              podRefusal:
                description: Why the API server refused the pod.
                type: string
              podUID:
                description: The UID of the node's one pod. Once it is set, another
                  is made only on a volume that may hold a last copy.
                type: string
              restarts:
                description: How often the server's container was restarted in place,
                  which the operator never asks for.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              role:
                description: The server's role.
                enum:
                - primary
                - replica
                type: string
              sample:
                description: The server's load, every 30 s, in a cluster with `autoscaling`.
                properties:
                  bandwidthMbps:
                    description: Traffic, in plus out.
                    format: int32
                    type: integer
                  cpuPercent:
                    description: CPU in use.
                    format: int32
                    type: integer
                  memoryPercent:
                    description: Memory in use.
                    format: int32
                    type: integer
                  time:
                    description: When it was taken.
                    format: date-time
                    type: string
                required:
                - time
                type: object
              seatPort:
                description: The port of the seat that the server last announced.
                  No other gets it while this one may still run.
                format: int32
                maximum: 65535
                minimum: 0
                type: integer
              slots:
                description: The slots that the server owns, such as `0-5460,9000`.
                type: string
              stale:
                description: |-
                  True from when the server was seen to miss its primary's writes until it is seen to receive them.
                  If it is promoted meanwhile, that is reported as a loss.
                type: boolean
              steppedDown:
                description: 'True once a standalone''s primary has stepped down:
                  it has closed its port and every connection.'
                type: boolean
              sync:
                description: Whether the server holds its shard's data.
                enum:
                - InSync
                - Syncing
                - Unreachable
                - Stopped
                type: string
              version:
                description: The version that the server reports.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
