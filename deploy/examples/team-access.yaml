# The group platform curates the menu. The group checkout reads it, and runs clusters in the namespace
# that this file is applied to.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: valkey-platform-admins
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: valkey-platform-admin
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: platform}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: valkey-menu-viewers
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: valkey-menu-viewer
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: checkout}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: valkey-cluster-editors
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: valkey-cluster-editor
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: checkout}
