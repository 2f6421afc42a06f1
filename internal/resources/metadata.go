package resources

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// These annotations list the keys that came from the spec. Only those are ever removed, so that keys set
// by others stay.
const (
	ownedLabels      = v1alpha1.ReservedPrefix + "owned-labels"
	ownedAnnotations = v1alpha1.ReservedPrefix + "owned-annotations"
)

// applyMetadata brings an object's labels and annotations in line with the user's. The operator's own
// labels win.
func applyMetadata(object *metav1.ObjectMeta, own, labels, annotations map[string]string) {
	labels = maps.Clone(labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return own[key] != "" })

	object.Labels = replaceOwned(object.Labels, object.Annotations[ownedLabels], labels)
	maps.Copy(object.Labels, own)
	object.Annotations = replaceOwned(object.Annotations, object.Annotations[ownedAnnotations], annotations)
	recordOwned(object.Annotations, ownedLabels, labels)
	recordOwned(object.Annotations, ownedAnnotations, annotations)
}

func replaceOwned(current map[string]string, owned string, wanted map[string]string) map[string]string {
	next := make(map[string]string, len(current)+len(wanted))
	maps.Copy(next, current)
	for key := range strings.SplitSeq(owned, ",") {
		delete(next, key)
	}
	maps.Copy(next, wanted)
	return next
}

func recordOwned(annotations map[string]string, record string, wanted map[string]string) {
	if len(wanted) == 0 {
		delete(annotations, record)
		return
	}
	annotations[record] = strings.Join(slices.Sorted(maps.Keys(wanted)), ",")
}
