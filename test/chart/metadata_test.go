package chart

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// metadataMap is one of the maps that a user can fill, and where it must end up.
type metadataMap struct {
	values string // a format for the values that set it
	object string
	path   []string
}

func metadataMaps() map[string]metadataMap {
	all := map[string]metadataMap{}
	for component, service := range map[string]string{"operator": "Service/valkey-operator-metrics", "webhook": "Service/valkey-webhook"} {
		for podKey, field := range map[string]string{"podLabels": "labels", "podAnnotations": "annotations"} {
			all[component+"."+podKey] = metadataMap{
				component + ": {" + podKey + ": %s}", "Deployment/valkey-" + component, []string{"spec", "template", "metadata", field},
			}
			all[component+".service."+field] = metadataMap{
				component + ": {service: {" + field + ": %s}}", service, []string{"metadata", field},
			}
		}
	}
	return all
}

func TestEachMapReachesOnlyItsObjectAndLosesEveryClash(t *testing.T) {
	for name, target := range metadataMaps() {
		t.Run(name, func(t *testing.T) {
			want := parse(t, defaultRendering(t))
			own, _, err := unstructured.NestedStringMap(want[target.object].Object, target.path...)
			require.NoError(t, err)

			given := map[string]string{"flag": "true", "agent": "007", "answer": "no", "size": "1e3", "example.com/empty": "", "123": "null"}
			if target.path[len(target.path)-1] == "annotations" {
				given["template"] = `{{ .Release.Name }} # "quoted": <é>`
				given["zzz-last"] = "one\n---\n  two\n\n"
			}
			merged := maps.Clone(given)
			for key, value := range own {
				given[key], merged[key] = "clash", value
			}
			require.NoError(t, unstructured.SetNestedStringMap(want[target.object].Object, merged, target.path...))

			text, err := json.Marshal(given)
			require.NoError(t, err)
			require.Equal(t, want, render(t, fmt.Sprintf(target.values, text)))
		})
	}
}

func TestMapsAreEmptyByDefaultAndMayBeAbsent(t *testing.T) {
	want := parse(t, defaultRendering(t))
	for name, component := range map[string]string{
		"null maps":   "{podLabels: null, podAnnotations: null, nodeSelector: null, service: {labels: null, annotations: null}}",
		"null values": "{podLabels: {a: null}, podAnnotations: {a: null}, service: {labels: {a: null}, annotations: {a: null}}}",
		"no service":  "{service: null, image: null, affinity: null}",
	} {
		require.Empty(t, changed(want, render(t, fmt.Sprintf("{operator: %[1]s, webhook: %[1]s, monitoring: null, rbac: null}", component))), name)
	}
}
