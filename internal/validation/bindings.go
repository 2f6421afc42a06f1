package validation

import (
	"fmt"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
)

const (
	maxKeyPattern     = 256
	maxChannelPattern = 128
	duplicateUsername = "duplicate username in ACL bindings"
)

func checkBindings(r *report, bindings []v1alpha1.ACLBinding) {
	seen := make(map[string]bool, len(bindings))
	for i, binding := range bindings {
		checkBinding(r, aclPath.Index(i), binding, seen[binding.Username])
		seen[binding.Username] = true
	}
}

// BindingFaults returns the faults of a list of bindings, by username.
func BindingFaults(bindings []v1alpha1.ACLBinding) map[string]Findings {
	faults := map[string]Findings{}
	seen := make(map[string]bool, len(bindings))
	for i, binding := range bindings {
		r := &report{}
		checkBinding(r, aclPath.Index(i), binding, seen[binding.Username])
		seen[binding.Username] = true
		if r.hasFault() {
			faults[binding.Username] = append(faults[binding.Username], r.findings()...)
		}
	}
	return faults
}

// checkBinding makes the username part of each fault's subject, so that a fault stays with its user when the list is reordered.
func checkBinding(r *report, path *field.Path, binding v1alpha1.ACLBinding, isRepeat bool) {
	user := binding.Username
	if err := engine.CheckUsername(user); err != nil {
		r.fault(RuleUsername, path.Child("username"), err.Error(), user)
	}
	if isRepeat {
		r.fault(RuleDuplicateUser, path.Child("username"), duplicateUsername+"; give "+quote(user)+" one binding with several permissions", user)
	}
	for i, hash := range binding.PasswordHashes {
		if err := engine.CheckPasswordHash(hash); err != nil {
			r.fault(RulePasswordHash, path.Child("passwordHashes").Index(i), err.Error(), user, hash)
		}
	}
	for i, permission := range binding.Permissions {
		path, inSelector := path.Child("permissions").Index(i), i > 0
		if !isObjectName(permission.RoleRef) {
			r.fault(RuleReferenceSyntax, path.Child("roleRef"), nameSyntax, user, permission.RoleRef)
		}
		for j, key := range permission.Keys {
			if problem := patternProblem(key.Pattern, maxKeyPattern, inSelector); problem != "" {
				r.fault(RulePattern, path.Child("keys").Index(j).Child("pattern"), problem, user, key.Pattern)
			}
		}
		for j, channel := range permission.Channels {
			if problem := patternProblem(channel, maxChannelPattern, inSelector); problem != "" {
				r.fault(RulePattern, path.Child("channels").Index(j), problem, user, channel)
			}
		}
	}
}

func patternProblem(pattern string, maxLength int, inSelector bool) string {
	if utf8.RuneCountInString(pattern) > maxLength {
		return fmt.Sprintf("must be at most %d characters", maxLength)
	}
	if err := engine.CheckPattern(pattern, inSelector); err != nil {
		return err.Error()
	}
	return ""
}
