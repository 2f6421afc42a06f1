package validation

import (
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

func checkNode(r *report, old, node *v1alpha1.ValkeyNode, byOperator bool) {
	if old == nil {
		if !byOperator {
			r.fault(RuleNodeWriter, specPath, "may be created only by the operator; scale the ValkeyCluster instead")
		}
		return
	}
	before, after := old.Spec, node.Spec
	if before.Lifecycle != after.Lifecycle && !byOperator {
		r.fault(RuleNodeWriter, specPath.Child("lifecycle"), "may be changed only by the operator; to replace the node, delete its pod")
	}
	before.Lifecycle, after.Lifecycle = "", ""
	if !equality.Semantic.DeepEqual(before, after) {
		r.fault(RuleNodeFixed, specPath, "may not change, but for lifecycle; edit the ValkeyCluster or its ValkeyConfig instead")
	}
}
