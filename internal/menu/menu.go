// Package menu turns a config chain and its image into one effective config, and says what a change of
// that config requires. It does no I/O and judges nothing: the rules are in package validation.
package menu

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// Source looks up menu items by name. It returns nil for one that is absent. Results are read-only.
type Source interface {
	Image(name string) *v1alpha1.ValkeyImage
	Config(name string) *v1alpha1.ValkeyConfig
	Role(name string) *v1alpha1.ValkeyRole
}

// Reference names a menu item.
type Reference struct {
	Kind string
	Name string
}

// ImageRef names a ValkeyImage.
func ImageRef(name string) Reference { return Reference{Kind: v1alpha1.KindImage, Name: name} }

// ConfigRef names a ValkeyConfig.
func ConfigRef(name string) Reference { return Reference{Kind: v1alpha1.KindConfig, Name: name} }

// RoleRef names a ValkeyRole.
func RoleRef(name string) Reference { return Reference{Kind: v1alpha1.KindRole, Name: name} }

// String returns "Kind/name", which serves as an index key.
func (r Reference) String() string { return r.Kind + "/" + r.Name }

// References returns, once each, the menu items that a config or cluster names directly.
func References(object runtime.Object) []Reference {
	var references []Reference
	var bindings []v1alpha1.ACLBinding
	switch object := object.(type) {
	case *v1alpha1.ValkeyConfig:
		references = []Reference{ConfigRef(object.Spec.BaseRef), ImageRef(object.Spec.ImageRef)}
		bindings = object.Spec.ACL
	case *v1alpha1.ValkeyCluster:
		references = []Reference{ConfigRef(object.Spec.ConfigRef)}
		bindings = object.Spec.ACL
	}
	for _, binding := range bindings {
		for _, permission := range binding.Permissions {
			references = append(references, RoleRef(permission.RoleRef))
		}
	}
	references = slices.DeleteFunc(references, func(r Reference) bool { return r.Name == "" })
	slices.SortFunc(references, func(a, b Reference) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(references)
}

// ReferenceKeys returns an object's References as the keys of a cache's index.
func ReferenceKeys[T runtime.Object](object T) []string {
	var keys []string
	for _, reference := range References(object) {
		keys = append(keys, reference.String())
	}
	return keys
}

// Dependants names the configs that an item can reach: the item itself first if it is a config, then
// those that name it, then their heirs, each generation sorted.
func Dependants(item Reference, configsUsing func(Reference) []*v1alpha1.ValkeyConfig) []string {
	var names []string
	seen := map[string]bool{}
	if item.Kind == v1alpha1.KindConfig {
		names, seen[item.Name] = []string{item.Name}, true
	}
	// A config further away than the longest chain does not resolve, whatever the item says.
	generation := []Reference{item}
	for range MaxChain {
		var next []Reference
		for _, parent := range generation {
			for _, config := range configsUsing(parent) {
				if !seen[config.Name] {
					seen[config.Name] = true
					next = append(next, ConfigRef(config.Name))
				}
			}
		}
		slices.SortFunc(next, func(a, b Reference) int { return cmp.Compare(a.Name, b.Name) })
		for _, config := range next {
			names = append(names, config.Name)
		}
		generation = next
	}
	return names
}
