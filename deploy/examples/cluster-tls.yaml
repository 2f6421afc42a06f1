# A TLS-only cluster with a CA of its own. Needs menu.yaml. Clients trust ca.crt of the Secret payments-tls.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: selfsigned
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: valkey-ca
spec:
  isCA: true
  commonName: valkey-ca
  secretName: valkey-ca
  duration: 87600h
  privateKey:
    rotationPolicy: Never
  issuerRef:
    name: selfsigned
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: valkey-ca
spec:
  ca:
    secretName: valkey-ca
---
apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyCluster
metadata:
  name: payments
spec:
  configRef: small
  shards: 1
  replicasPerShard: 1
  tls:
    secretRef: payments-tls
    issuerRef:
      name: valkey-ca
