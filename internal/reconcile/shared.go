package reconcile

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/internal/resources"
)

func (p *pass) keepService(ctx context.Context) error {
	return keep(ctx, p, p.key.Name, func(service *corev1.Service) {
		resources.ShapeService(service, p.key.Name, p.intent.Accepted.Spec.Service)
	})
}

// keepBudgets keeps one PodDisruptionBudget for each shard.
func (p *pass) keepBudgets(ctx context.Context) error {
	if len(p.plan.Shards) == 0 {
		return nil
	}
	var errs []error
	wanted := map[string]bool{}
	for _, shard := range p.plan.Shards {
		name := resources.BudgetName(p.key.Name, shard.Index)
		wanted[name] = true
		errs = append(errs, keep(ctx, p, name, func(budget *policyv1.PodDisruptionBudget) {
			resources.ShapeBudget(budget, p.key.Name, shard.Index, int(p.shape().ReplicasPerShard))
		}))
	}
	var budgets policyv1.PodDisruptionBudgetList
	errs = append(errs, p.client.List(ctx, &budgets, client.InNamespace(p.key.Namespace), client.MatchingLabels(resources.ClusterLabels(p.key.Name))))
	for i := range budgets.Items {
		if budget := &budgets.Items[i]; !wanted[budget.Name] && metav1.IsControlledBy(budget, p.cluster) {
			errs = append(errs, p.logWrite(ctx, "delete", budget, p.deleteExactly(ctx, budget)))
		}
	}
	return errors.Join(errs...)
}
