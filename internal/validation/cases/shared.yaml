# Given to every case, and the subject of none.
- {namespace: shop, labels: {team: shop}}
- {image: valkey-9-0}
- {image: valkey-9-1, spec: {tag: 9.1.0, version: 9.1.0}}
- {config: standard, spec: {imageRef: valkey-9-0, resources: {cpu: 1, memory: 1Gi}, valkey: {maxmemory: 700mb}}}
- {role: reader, spec: {categories: [{name: read}]}}
