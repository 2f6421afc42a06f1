package admission

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/menu"
	"github.com/valkeyoperator/valkey-operator/internal/validation"
)

const referencesIndex = "references"

// cacheOptions make a read a look-up in memory: no copy, and never a new watch to wait for.
func cacheOptions() cache.Options {
	return cache.Options{
		ReaderFailOnMissingInformer:  true,
		DefaultUnsafeDisableDeepCopy: new(true),
		DefaultTransform:             trim,
	}
}

// trim drops the bulk of an object that the rules never read from the cache.
func trim(item any) (any, error) {
	object, ok := item.(client.Object)
	if !ok {
		return item, nil
	}
	object.SetManagedFields(nil)
	var kept map[string]string
	for _, key := range []string{v1alpha1.AnnotationAllowSettings, v1alpha1.AnnotationAllowCommands} {
		if value, set := object.GetAnnotations()[key]; set {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	object.SetAnnotations(kept)
	if cluster, ok := object.(*v1alpha1.ValkeyCluster); ok {
		cluster.Labels, cluster.Status = nil, v1alpha1.ValkeyClusterStatus{}
		cluster.Spec.PodAnnotations, cluster.Spec.PodLabels, cluster.Spec.Service = nil, nil, nil
	}
	return object, nil
}

// cachedWorld is a World that may be read once its cache has synced.
type cachedWorld struct{ cache cache.Cache }

func newCachedWorld(ctx context.Context, informers cache.Cache) (cachedWorld, error) {
	for _, object := range []client.Object{&v1alpha1.ValkeyImage{}, &v1alpha1.ValkeyRole{}, &corev1.Namespace{}} {
		if _, err := informers.GetInformer(ctx, object); err != nil {
			return cachedWorld{}, fmt.Errorf("watching %T (are the CRDs installed?): %w", object, err)
		}
	}
	for _, object := range []client.Object{&v1alpha1.ValkeyConfig{}, &v1alpha1.ValkeyCluster{}} {
		if err := informers.IndexField(ctx, object, referencesIndex, menu.ReferenceKeys); err != nil {
			return cachedWorld{}, fmt.Errorf("watching %T (are the CRDs installed?): %w", object, err)
		}
	}
	return cachedWorld{informers}, nil
}

func (w cachedWorld) Image(name string) *v1alpha1.ValkeyImage {
	return get[v1alpha1.ValkeyImage](w, "", name)
}

func (w cachedWorld) Config(name string) *v1alpha1.ValkeyConfig {
	return get[v1alpha1.ValkeyConfig](w, "", name)
}

func (w cachedWorld) Role(name string) *v1alpha1.ValkeyRole {
	return get[v1alpha1.ValkeyRole](w, "", name)
}

func (w cachedWorld) Cluster(namespace, name string) *v1alpha1.ValkeyCluster {
	return get[v1alpha1.ValkeyCluster](w, namespace, name)
}

func (w cachedWorld) Namespace(name string) (validation.Namespace, bool) {
	namespace := get[corev1.Namespace](w, "", name)
	if namespace == nil {
		return validation.Namespace{}, false
	}
	return validation.Namespace{Labels: namespace.Labels, Terminating: namespace.DeletionTimestamp != nil}, true
}

func (w cachedWorld) ConfigsUsing(reference menu.Reference) []*v1alpha1.ValkeyConfig {
	var list v1alpha1.ValkeyConfigList
	w.listUsing(reference, &list)
	return pointers(list.Items)
}

func (w cachedWorld) ClustersUsing(reference menu.Reference) []*v1alpha1.ValkeyCluster {
	var list v1alpha1.ValkeyClusterList
	w.listUsing(reference, &list)
	return pointers(list.Items)
}

func (w cachedWorld) listUsing(reference menu.Reference, list client.ObjectList) {
	if err := w.cache.List(context.Background(), list, client.MatchingFields{referencesIndex: reference.String()}); err != nil {
		log.Log.Error(err, "Cannot read the cache")
	}
}

func get[T any, P interface {
	*T
	client.Object
}](w cachedWorld, namespace, name string) P {
	object := P(new(T))
	err := w.cache.Get(context.Background(), client.ObjectKey{Namespace: namespace, Name: name}, object)
	if err == nil {
		return object
	}
	if client.IgnoreNotFound(err) != nil {
		log.Log.Error(err, "Cannot read the cache")
	}
	return nil
}

func pointers[T any](items []T) []*T {
	result := make([]*T, len(items))
	for i := range items {
		result[i] = &items[i]
	}
	return result
}
