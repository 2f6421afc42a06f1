//go:build sandbox

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/valkeyoperator/valkey-operator/test/harness"
)

func TestProductTeam(t *testing.T) {
	t.Parallel()
	f := harness.New(t)
	for _, role := range []string{"valkey-cluster-editor", "admin", "edit", "view"} {
		f.CreateObject(&rbacv1.RoleBinding{
			ObjectMeta: f.Meta(role),
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role}},
		})
	}
	team := func(t *testing.T, args ...string) string {
		t.Helper()
		output, err := f.Kubectl(append(args, "--as=valkey-cluster-editor")...)
		require.NoError(t, err)
		return output
	}
	f.Create(1, 0, harness.NodeSelector(impossibleSelector))

	f.Step("sees why its cluster is unwell, without pods", func(t *testing.T, f *harness.Fixture) {
		f.WaitStalled(unschedulable)
		f.Eventually("the event", f.Event("Stalled", unschedulable))

		_, err := f.Kubectl("get", "pods", "--as=valkey-cluster-editor")
		require.ErrorContains(t, err, "Forbidden")
		require.Contains(t, team(t, "get", "valkeyclusters", "--output=wide"), unschedulable)
		status, events, _ := strings.Cut(team(t, "describe", "valkeycluster", f.Name), "\nEvents:")
		require.Contains(t, status, unschedulable)
		require.Contains(t, events, unschedulable)
	})

	f.Step("mends and scales it", func(t *testing.T, f *harness.Fixture) {
		team(t, "patch", "valkeycluster", f.Name, "--type=merge", `--patch={"spec": {"placement": null}}`)
		f.WaitConverged()
		team(t, "scale", "valkeycluster", f.Name, "--replicas=2")
		f.WaitConverged()
		require.Len(t, f.Layout(), 2)
	})

	f.Step("the built-in roles include the Valkey kinds", func(t *testing.T, f *harness.Fixture) {
		for role, mayScale := range map[string]bool{"admin": true, "edit": true, "view": false} {
			_, err := f.Kubectl("get", "valkeyclusters,valkeynodes", "--as="+role)
			require.NoError(t, err, role)
			_, err = f.Kubectl("scale", "valkeycluster", f.Name, "--replicas=2", "--as="+role)
			if mayScale {
				require.NoError(t, err, role)
			} else {
				require.ErrorContains(t, err, "forbidden", role)
			}
		}
	})
}
