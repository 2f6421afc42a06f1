package reconcile

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/menu"
)

// menuSource serves one pass, and so may hold its context.
type menuSource struct {
	ctx    context.Context
	reader client.Reader
}

// newMenuSource reads the menu from a cache. Its results share memory with the cache.
func newMenuSource(ctx context.Context, reader client.Reader) menu.Source {
	return menuSource{ctx: ctx, reader: reader}
}

func (s menuSource) Image(name string) *v1alpha1.ValkeyImage {
	return menuGet[v1alpha1.ValkeyImage](s, name)
}

func (s menuSource) Config(name string) *v1alpha1.ValkeyConfig {
	return menuGet[v1alpha1.ValkeyConfig](s, name)
}

func (s menuSource) Role(name string) *v1alpha1.ValkeyRole {
	return menuGet[v1alpha1.ValkeyRole](s, name)
}

// menuGet takes an item that cannot be read for absent, which is safe: it only holds changes back.
func menuGet[T any, P interface {
	*T
	client.Object
}](s menuSource, name string) P {
	item := P(new(T))
	err := s.reader.Get(s.ctx, client.ObjectKey{Name: name}, item, client.UnsafeDisableDeepCopy)
	if err == nil {
		return item
	}
	if client.IgnoreNotFound(err) != nil {
		ctrl.LoggerFrom(s.ctx).Error(err, "Cannot read a menu item", "item", name)
	}
	return nil
}
