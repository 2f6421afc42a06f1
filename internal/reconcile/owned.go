package reconcile

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/internal/resources"
)

// nameTakenError says that an object which the cluster needs belongs to someone else.
type nameTakenError struct{ kind, name string }

func (e nameTakenError) Error() string {
	return fmt.Sprintf("%s %q exists and does not belong to this cluster; delete it, or give the cluster another name", e.kind, e.name)
}

func kindOf(object client.Object) string { return reflect.TypeOf(object).Elem().Name() }

// requireOwned returns a nameTakenError unless the cluster controls object.
func (p *pass) requireOwned(object client.Object) error {
	if !metav1.IsControlledBy(object, p.cluster) {
		return nameTakenError{kindOf(object), object.GetName()}
	}
	return nil
}

// getAnywhere reads past the cache if that lacks the object. The cache holds only objects with the
// operator's labels, and lags behind a create.
func (p *pass) getAnywhere(ctx context.Context, key client.ObjectKey, object client.Object) error {
	if err := p.client.Get(ctx, key, object); !apierrors.IsNotFound(err) {
		return err
	}
	return p.api.Get(ctx, key, object)
}

// keep makes the cluster's object of that name exist and have what shape sets, writing only if it differs
// and the cluster is not paused. It creates and updates, and never applies, so another owner's object
// cannot be overwritten. It is not for Secrets, which have no cache.
func keep[T any, P interface {
	*T
	client.Object
}](ctx context.Context, p *pass, name string, shape func(P),
) error {
	object := P(new(T))
	err := p.getAnywhere(ctx, client.ObjectKey{Namespace: p.key.Namespace, Name: name}, object)
	switch {
	case apierrors.IsNotFound(err) && p.paused():
		return nil
	case apierrors.IsNotFound(err):
		meta := resources.ChildMeta(p.cluster, name)
		object.SetName(meta.Name)
		object.SetNamespace(meta.Namespace)
		object.SetLabels(meta.Labels)
		object.SetOwnerReferences(meta.OwnerReferences)
		shape(object)
		err = p.client.Create(ctx, object)
		return p.logWrite(ctx, "create", object, err)
	case err != nil:
		return fmt.Errorf("reading %s %q: %w", kindOf(object), name, err)
	}
	if err := p.requireOwned(object); err != nil {
		return err
	}
	before := object.DeepCopyObject()
	shape(object)
	if p.paused() || equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return p.logWrite(ctx, "update", object, p.client.Update(ctx, object))
}

// deleteExactly deletes the object that was read, and no later one of its name.
func (c *clusterController) deleteExactly(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	err := c.client.Delete(ctx, object, append(options, client.Preconditions{UID: new(object.GetUID())})...)
	return client.IgnoreNotFound(err)
}
