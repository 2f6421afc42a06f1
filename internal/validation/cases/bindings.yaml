- name: selectors, channels and two passwords
  create:
    cluster: THIS
    spec:
      acl:
        - username: App_1-x
          passwordHashes: ["REPEAT(a,64)", "REPEAT(b,64)"]
          permissions: [{keys: [{pattern: "app:*", access: read}], channels: ["news.*"]}, {keys: []}]

- name: empty username
  create: {cluster: THIS, spec: {acl: [{username: ""}]}}
  want:
    - 'fault username spec.acl[0].username: must consist of letters, digits, ''_'' and ''-'''

- name: username that holds rules
  create: {cluster: THIS, spec: {acl: [{username: "app on nopass"}]}}
  want:
    - 'fault username spec.acl[0].username: must consist of letters, digits, ''_'' and ''-'''

- name: username of 129 characters
  create: {cluster: THIS, spec: {acl: [{username: "REPEAT(a,128)"}, {username: "REPEAT(a,129)"}]}}
  want:
    - 'fault username spec.acl[1].username: must be at most 128 characters'

- name: system username
  create: {cluster: THIS, spec: {acl: [{username: _momento_operator}]}}
  want:
    - 'fault username spec.acl[0].username: may not start with _momento_, which is reserved for the system users'

- name: duplicate username
  create: {cluster: THIS, spec: {acl: [{username: app}, {username: App}, {username: app}]}}
  want:
    - 'fault duplicate-user spec.acl[2].username: duplicate username in ACL bindings; give "app" one binding with several permissions'

- name: duplicate username in a config
  create: {config: THIS, spec: {acl: [{username: app}, {username: app}]}}
  want:
    - 'fault duplicate-user spec.acl[1].username: duplicate username in ACL bindings; give "app" one binding with several permissions'

- name: password in place of its hash
  create: {cluster: THIS, spec: {acl: [{username: app, passwordHashes: [hunter2]}]}}
  want:
    - 'fault password-hash spec.acl[0].passwordHashes[0]: must be a SHA-256 digest of 64 lower-case hex digits: printf %s "$PASSWORD" | sha256sum'

- name: misspelt hashes
  create: {config: THIS, spec: {acl: [{username: app, passwordHashes: ["#REPEAT(a,64)", "REPEAT(A,64)", "REPEAT(a,63)"]}]}}
  want:
    - 'fault password-hash spec.acl[0].passwordHashes[0]: must be the digest alone: drop the leading ''#'''
    - 'fault password-hash spec.acl[0].passwordHashes[1]: must be in lower case'
    - 'fault password-hash spec.acl[0].passwordHashes[2]: must be a SHA-256 digest of 64 lower-case hex digits: printf %s "$PASSWORD" | sha256sum'

- name: pattern with a space
  create: {cluster: THIS, spec: {acl: [{username: app, permissions: [{keys: [{pattern: "a +@all"}]}]}]}}
  want:
    - 'fault pattern spec.acl[0].permissions[0].keys[0].pattern: may not contain whitespace or control characters: ''?'' matches any one byte'

- name: pattern with a line break
  create: {cluster: THIS, spec: {acl: [{username: app, permissions: [{keys: [{pattern: "a\nuser"}]}]}]}}
  want:
    - 'fault pattern spec.acl[0].permissions[0].keys[0].pattern: may not contain whitespace or control characters: ''?'' matches any one byte'

- name: channel with a quote
  create: {cluster: THIS, spec: {acl: [{username: app, permissions: [{channels: ["it's"]}]}]}}
  want:
    - 'fault pattern spec.acl[0].permissions[0].channels[0]: may not contain quotes: ''?'' matches any one byte'

- name: empty pattern
  create: {cluster: THIS, spec: {acl: [{username: app, permissions: [{keys: [{pattern: ""}]}]}]}}
  want:
    - 'fault pattern spec.acl[0].permissions[0].keys[0].pattern: may not be empty: ''*'' matches everything'

- name: parenthesis closes only a selector
  create:
    cluster: THIS
    spec: {acl: [{username: app, permissions: [{keys: [{pattern: f(x)}]}, {keys: [{pattern: f(x)}]}]}]}
  want:
    - 'fault pattern spec.acl[0].permissions[1].keys[0].pattern: may not end in '')'' after the first permission, where it closes a selector: write ''[)]'''

- name: long patterns
  create:
    cluster: THIS
    spec:
      acl:
        - username: app
          permissions:
            - {keys: [{pattern: "REPEAT(a,256)"}, {pattern: "REPEAT(a,257)"}], channels: ["REPEAT(a,128)", "REPEAT(a,129)"]}
  want:
    - 'fault pattern spec.acl[0].permissions[0].keys[1].pattern: must be at most 256 characters'
    - 'fault pattern spec.acl[0].permissions[0].channels[1]: must be at most 128 characters'

- name: bad roleRef
  create: {cluster: THIS, spec: {acl: [{username: app, permissions: [{roleRef: Reader}]}]}}
  want:
    - 'fault reference-syntax spec.acl[0].permissions[0].roleRef: must be an object''s name: at most 253 lower-case letters, digits, ''-'' or ''.'', alphanumeric at both ends'

- name: role that does not exist
  create: {cluster: THIS, spec: {acl: [{username: app, permissions: [{roleRef: absent}, {roleRef: absent}]}]}}
  want:
    - 'missing-reference missing-reference spec.acl[0].permissions[0].roleRef: ValkeyRole "absent" not found (referenced by user "app")'

- name: config's role that does not exist
  create: {config: THIS, spec: {acl: [{username: app, permissions: [{roleRef: absent}]}]}}
  want:
    - 'missing-reference missing-reference spec.acl[0].permissions[0].roleRef: ValkeyRole "absent" not found (referenced by user "app")'

- name: faulty role
  given: [{role: THIS, spec: {commands: [{name: gett}]}}]
  create: {cluster: THIS, spec: {acl: [{username: app, permissions: [{roleRef: THIS}]}]}}
  want:
    - 'warning faulty-reference spec.acl[0].permissions[0].roleRef: ValkeyRole "THIS" cannot be used until it is mended; see its status'

- name: role that the image's version cannot load
  given: [{role: THIS, spec: {commands: [{name: msetex}]}}]
  create: {cluster: THIS, spec: {acl: [{username: app, permissions: [{roleRef: THIS}]}]}}
  want:
    - 'conflict version-lacks spec.acl[0].permissions[0].roleRef: the image''s Valkey 9.0 lacks command "msetex" of role "THIS"'

- name: username that the config has
  given: [{config: THIS, spec: {baseRef: standard, acl: [{username: ops}]}}]
  create: {cluster: THIS, spec: {configRef: THIS, acl: [{username: app}, {username: ops}]}}
  want:
    - 'conflict duplicate-user spec.acl[1].username: duplicate username "ops" in merged ACL bindings'

- name: username that a cluster has
  given: [{cluster: THIS, spec: {configRef: THIS, acl: [{username: ops}]}}]
  update: {config: THIS, spec: {baseRef: standard}}
  to: {acl: [{username: ops}]}
  want:
    - 'conflict duplicate-user spec.acl[0].username: duplicate username "ops" in merged ACL bindings (in cluster shop/THIS)'
    - 'notice impact spec: applies live to 1 cluster'

- name: an empty list hides the base's users
  given:
    - {config: THIS-base, spec: {baseRef: standard, acl: [{username: ops}]}}
    - {config: THIS, spec: {baseRef: THIS-base, acl: []}}
  create: {cluster: THIS, spec: {configRef: THIS, acl: [{username: ops}]}}

- name: first binding
  update: {cluster: THIS}
  to: {acl: [{username: app}]}
  want:
    - 'warning default-shut spec.acl: the first binding shuts the default user; clients without a password are cut off'
    - 'notice impact spec: applies live'

- name: first binding is for default
  update: {cluster: THIS}
  to: {acl: [{username: default}]}
  want:
    - 'notice impact spec: applies live'

- name: second binding
  update: {cluster: THIS, spec: {acl: [{username: app}]}}
  to: {acl: [{username: app}, {username: job}]}
  want:
    - 'notice impact spec: applies live'

- name: first binding of a config
  given: [{cluster: THIS, spec: {configRef: THIS}}, {cluster: THIS-b, spec: {configRef: THIS, acl: [{username: app}]}}]
  update: {config: THIS, spec: {baseRef: standard}}
  to: {acl: [{username: ops}]}
  want:
    - 'warning default-shut spec.acl: shuts the default user of 1 cluster; clients without a password are cut off'
    - 'notice impact spec: applies live to 2 clusters'
