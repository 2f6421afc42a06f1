package menu

import (
	"fmt"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// Scripts match the texts in this file, so they may not change.

// MaxChain is the most configs that a chain may hold.
const MaxChain = 10

// ErrTooDeep reports a chain that is longer than MaxChain, as every loop is.
var ErrTooDeep = fmt.Errorf("config inheritance depth exceeds %d (cycle?)", MaxChain)

// NotFoundError reports a menu item that does not exist.
type NotFoundError struct {
	Reference
	// User is the binding that names a missing role.
	User string
}

func (e NotFoundError) Error() string {
	if e.Kind == v1alpha1.KindRole {
		return fmt.Sprintf("%s %q not found (referenced by user %q)", e.Kind, e.Name, e.User)
	}
	return fmt.Sprintf("%s %q not found", e.Kind, e.Name)
}

// NoImageError reports a chain in which no config sets imageRef. Such a config can only be a base.
type NoImageError struct {
	Config string
}

func (e NoImageError) Error() string {
	return fmt.Sprintf("no image_ref in config chain ending at %q", e.Config)
}

// DuplicateUserError reports a username that both a cluster and its config bind.
type DuplicateUserError struct {
	Username string
}

func (e DuplicateUserError) Error() string {
	return fmt.Sprintf("duplicate username %q in merged ACL bindings", e.Username)
}
