{{- /* Templates, not Helm's crds/ folder, which an upgrade skips. Deleting a CRD deletes its clusters, so they are kept. */}}
{{- if dig "install" true (.Values.crds | default dict) }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- $_ := set $crd.metadata.annotations "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
