- name: reserved pod annotation
  create: {cluster: THIS, spec: {podAnnotations: {valkey.gomomento.com/role: x}}}
  want:
    - 'fault reserved-prefix spec.podAnnotations[valkey.gomomento.com/role]: the prefix valkey.gomomento.com/ is reserved for the operator; use another prefix'

- name: reserved prefix in another case
  create: {cluster: THIS, spec: {podAnnotations: {Valkey.GoMomento.COM/role: x}}}
  want:
    - 'fault reserved-prefix spec.podAnnotations[Valkey.GoMomento.COM/role]: the prefix valkey.gomomento.com/ is reserved for the operator; use another prefix'

- name: reserved prefix alone
  create: {cluster: THIS, spec: {podAnnotations: {valkey.gomomento.com/: x}}}
  want:
    - 'fault reserved-prefix spec.podAnnotations[valkey.gomomento.com/]: the prefix valkey.gomomento.com/ is reserved for the operator; use another prefix'

- name: reserved pod label
  create: {cluster: THIS, spec: {podLabels: {valkey.gomomento.com/shard-index: "0"}}}
  want:
    - 'fault reserved-prefix spec.podLabels[valkey.gomomento.com/shard-index]: the prefix valkey.gomomento.com/ is reserved for the operator; use another prefix'

- name: reserved Service keys
  create: {cluster: THIS, spec: {service: {annotations: {valkey.gomomento.com/a: x}, labels: {valkey.gomomento.com/b: x}}}}
  want:
    - 'fault reserved-prefix spec.service.annotations[valkey.gomomento.com/a]: the prefix valkey.gomomento.com/ is reserved for the operator; use another prefix'
    - 'fault reserved-prefix spec.service.labels[valkey.gomomento.com/b]: the prefix valkey.gomomento.com/ is reserved for the operator; use another prefix'

- name: look-alikes of the reserved prefix
  create:
    cluster: THIS
    spec: {podAnnotations: {x.valkey.gomomento.com/a: x, valkey.gomomento.com.example/a: x, valkey.gomomento.com: x}}

- name: annotation prefix in upper case
  create: {cluster: THIS, spec: {podAnnotations: {Example.COM/a: "any text, at all"}}}

- name: label prefix in upper case
  create: {cluster: THIS, spec: {podLabels: {Example.COM/a: x}}}
  want:
    - 'fault label-syntax spec.podLabels[Example.COM/a]: key must be [dns-prefix/]name, the name at most 63 letters, digits, ''-'', ''_'' or ''.'', alphanumeric at both ends'

- name: annotation key with a space
  create: {cluster: THIS, spec: {podAnnotations: {a b: x}}}
  want:
    - 'fault annotation-syntax spec.podAnnotations[a b]: key must be [dns-prefix/]name, the name at most 63 letters, digits, ''-'', ''_'' or ''.'', alphanumeric at both ends'

- name: annotation name of 64 characters
  create: {cluster: THIS, spec: {service: {annotations: {"REPEAT(a,64)": x}}}}
  want:
    - 'fault annotation-syntax spec.service.annotations[REPEAT(a,64)]: key must be [dns-prefix/]name, the name at most 63 letters, digits, ''-'', ''_'' or ''.'', alphanumeric at both ends'

- name: key with a line break
  create: {cluster: THIS, spec: {podAnnotations: {"a\nb": x}}}
  want:
    - 'fault annotation-syntax spec.podAnnotations[a\nb]: key must be [dns-prefix/]name, the name at most 63 letters, digits, ''-'', ''_'' or ''.'', alphanumeric at both ends'

- name: label value of 63 characters
  create: {cluster: THIS, spec: {podLabels: {a: "REPEAT(a,63)", b: ""}}}

- name: label value of 64 characters
  create: {cluster: THIS, spec: {podLabels: {a: "REPEAT(a,64)"}}}
  want:
    - 'fault label-syntax spec.podLabels[a]: value must be at most 63 letters, digits, ''-'', ''_'' or ''.'', alphanumeric at both ends'

- name: label with a bad key and value
  create: {cluster: THIS, spec: {service: {labels: {-a: 1.0+b}}}}
  want:
    - 'fault label-syntax spec.service.labels[-a]: key must be [dns-prefix/]name, the name at most 63 letters, digits, ''-'', ''_'' or ''.'', alphanumeric at both ends'
    - 'fault label-syntax spec.service.labels[-a]: value must be at most 63 letters, digits, ''-'', ''_'' or ''.'', alphanumeric at both ends'

- name: annotations that just fit
  create: {cluster: THIS, spec: {podAnnotations: {a: "REPEAT(a,261000)"}}}

- name: annotations that leave the operator no room
  create: {cluster: THIS, spec: {podAnnotations: {a: "REPEAT(a,262000)"}}}
  want:
    - 'fault annotation-size spec.podAnnotations: must fit in 256 KiB with the 1028 bytes that the operator adds; remove 885 bytes'

- name: the operator's pod labels
  create: {cluster: THIS, spec: {podLabels: {app.kubernetes.io/name: shop, app.kubernetes.io/instance: shop}}}
  want:
    - 'warning label-overridden spec.podLabels[app.kubernetes.io/instance]: is overridden: the operator sets it to "THIS"'
    - 'warning label-overridden spec.podLabels[app.kubernetes.io/name]: is overridden: the operator sets it to "valkey"'

- name: the operator's label with its own value
  create: {cluster: THIS, spec: {podLabels: {app.kubernetes.io/name: valkey}}}

- name: the operator's Service label
  create: {cluster: THIS, spec: {service: {labels: {app.kubernetes.io/name: shop}}}}
  want:
    - 'warning label-overridden spec.service.labels[app.kubernetes.io/name]: is overridden: the operator sets it to "valkey"'

- name: mirror pod annotation
  create: {cluster: THIS, spec: {podAnnotations: {kubernetes.io/config.mirror: x}}}
  want:
    - 'fault special-annotation spec.podAnnotations[kubernetes.io/config.mirror]: may not be set: it marks the kubelet''s static pods'

- name: deletion cost
  create: {cluster: THIS, spec: {podAnnotations: {controller.kubernetes.io/pod-deletion-cost: "-10"}}}

- name: bad deletion cost
  create: {cluster: THIS, spec: {podAnnotations: {controller.kubernetes.io/pod-deletion-cost: "007"}}}
  want:
    - 'fault special-annotation spec.podAnnotations[controller.kubernetes.io/pod-deletion-cost]: must be a 32-bit integer with no plus sign or leading zero'

- name: bad tolerations annotation
  create: {cluster: THIS, spec: {podAnnotations: {scheduler.alpha.kubernetes.io/tolerations: all}}}
  want:
    - 'fault special-annotation spec.podAnnotations[scheduler.alpha.kubernetes.io/tolerations]: must be a JSON list of valid tolerations; better, use the ValkeyConfig''s pod.tolerations'

- name: security profiles by annotation
  create:
    cluster: THIS
    spec:
      podAnnotations:
        container.apparmor.security.beta.kubernetes.io/valkey: unconfined
        seccomp.security.alpha.kubernetes.io/pod: unconfined
  want:
    - 'fault special-annotation spec.podAnnotations[container.apparmor.security.beta.kubernetes.io/valkey]: may not be set, as a running pod cannot change it; use the ValkeyConfig''s pod.securityContext'
    - 'fault special-annotation spec.podAnnotations[seccomp.security.alpha.kubernetes.io/pod]: must be runtime/default; choose another profile in the ValkeyConfig''s pod.securityContext'

- name: load balancer ranges on a headless Service
  create:
    cluster: THIS
    spec: {service: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: 10.0.0.0/8}}}
  want:
    - 'fault special-annotation spec.service.annotations[service.beta.kubernetes.io/load-balancer-source-ranges]: may not be set: the Service is headless, not a LoadBalancer'

- name: topology annotations that disagree
  create:
    cluster: THIS
    spec:
      service:
        annotations: {service.kubernetes.io/topology-mode: Auto, service.kubernetes.io/topology-aware-hints: Disabled}
  want:
    - 'fault special-annotation spec.service.annotations[service.kubernetes.io/topology-aware-hints]: must equal service.kubernetes.io/topology-mode, or be removed'

- name: keys that would make Flux recreate the cluster
  update: {cluster: THIS}
  to: {podLabels: {field is immutable: x, immutable field: x}}
  want:
    - 'fault label-syntax spec.podLabels[field is\x20immutable]: key must be [dns-prefix/]name, the name at most 63 letters, digits, ''-'', ''_'' or ''.'', alphanumeric at both ends'
    - 'fault label-syntax spec.podLabels[immutable\x20field]: key must be [dns-prefix/]name, the name at most 63 letters, digits, ''-'', ''_'' or ''.'', alphanumeric at both ends'
