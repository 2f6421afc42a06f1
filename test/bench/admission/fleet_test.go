//go:build sandbox

package admission_test

import (
	"fmt"
	"strings"
)

const (
	sharedMenu = `apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyImage
metadata:
  name: stable
spec:
  repository: valkey/valkey
  tag: 9.0.3
  version: 9.0.3
---
apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyRole
metadata:
  name: app
spec:
  categories:
    - {name: read, access: allow}
    - {name: write, access: allow}
    - {name: dangerous, access: deny}
`
	configTemplate = `---
apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyConfig
metadata:
  name: config-%d
spec:
  imageRef: stable
  resources:
    cpu: 2
    memory: 2Gi
  valkey:
    maxmemory: 1gb
    maxmemory-policy: allkeys-lru
    timeout: 300
    io-threads: 2
  policy:
    maxShards: 10
`
	clusterTemplate = `---
apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyCluster
metadata:
  name: cluster-%d
  namespace: default
spec:
  configRef: config-%d
  shards: 3
  replicasPerShard: 1
  placement:
    zones: [zone-a, zone-b, zone-c]
  podAnnotations:
    example.com/owner: checkout
  acl:
    - username: app
      passwordHashes: [2bb80d537b1da3e38bd30361aa855686bde0eacd7162fef6a25fe97bf527a25b]
      permissions:
        - roleRef: app
          keys:
            - pattern: "app:*"
`
)

// fleet returns that many sound objects: an image, a role, and then a config for every nine clusters.
func fleet(objects int) string {
	var text strings.Builder
	text.WriteString(sharedMenu)
	for i := range objects - 2 {
		if group := i / 10; i%10 == 0 {
			fmt.Fprintf(&text, configTemplate, group)
		} else {
			fmt.Fprintf(&text, clusterTemplate, i-1, group)
		}
	}
	return text.String()
}
