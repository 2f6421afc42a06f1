package admission_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/pkg/ssa"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/internal/testbed"
	"github.com/valkeyoperator/valkey-operator/test/admission/rig"
)

func flux() *ssa.ResourceManager {
	poller := polling.NewStatusPoller(stand.Client, stand.Client.RESTMapper(), polling.Options{})
	return ssa.NewResourceManager(stand.Client, poller, ssa.Owner{Field: "kustomize-controller", Group: "kustomize.toolkit.fluxcd.io"})
}

func forced() ssa.ApplyOptions {
	options := ssa.DefaultApplyOptions()
	options.Force = true
	return options
}

func kubectl(t *testing.T, cacheDir, stdin string, args ...string) (string, error) {
	t.Helper()
	command := exec.CommandContext(t.Context(), testbed.Tool(t, "kubectl"),
		append([]string{"--kubeconfig", stand.Kubeconfig, "--cache-dir", cacheDir}, args...)...)
	command.Stdin = strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	return string(output), err
}

const wholeCommit = `
apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyImage
metadata: {name: %[1]s}
spec: {repository: valkey/valkey, tag: 9.0.3, version: 9.0.3}
---
apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyConfig
metadata: {name: %[1]s}
spec: {imageRef: %[1]s, resources: {memory: 1Gi}, valkey: {maxmemory: 512mb}, policy: {maxShards: 3}}
---
apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyRole
metadata: {name: %[1]s}
spec: {categories: [{name: read, access: allow}]}
---
apiVersion: valkey.gomomento.com/v1alpha1
kind: ValkeyCluster
metadata: {name: %[1]s, namespace: default}
spec:
  configRef: %[1]s
  shards: 3
  replicasPerShard: 1
  acl:
    - username: app
      passwordHashes: [2bb80d537b1da3e38bd30361aa855686bde0eacd7162fef6a25fe97bf527a25b]
      permissions: [{roleRef: %[1]s, keys: [{pattern: "app:*"}]}]
`

func TestFluxAppliesAWholeCommit(t *testing.T) {
	objects := parse(t, wholeCommit, "flux-set")
	removeAfterwards(t, objects...)
	for _, want := range []ssa.Action{ssa.CreatedAction, ssa.UnchangedAction} {
		changes, err := flux().ApplyAllStaged(t.Context(), objects, ssa.DefaultApplyOptions())
		require.NoError(t, err)
		require.Len(t, changes.Entries, len(objects))
		for _, change := range changes.Entries {
			assert.Equal(t, want, change.Action, change.Subject)
		}
	}
}

// Flux sorts a set, so each order is made by applying one object at a time.
func TestFluxAppliesInAnyOrder(t *testing.T) {
	orders := permutations("0123")
	require.Len(t, orders, 24)
	for _, order := range orders {
		objects := parse(t, wholeCommit, "flux-order-"+order)
		removeAfterwards(t, objects...)
		for _, digit := range order {
			change, err := flux().Apply(t.Context(), objects[digit-'0'], ssa.DefaultApplyOptions())
			require.NoError(t, err, order)
			require.Equal(t, ssa.CreatedAction, change.Action, order)
		}
	}
}

func permutations(letters string) []string {
	if len(letters) <= 1 {
		return []string{letters}
	}
	var all []string
	for i := range letters {
		for _, rest := range permutations(letters[:i] + letters[i+1:]) {
			all = append(all, letters[i:i+1]+rest)
		}
	}
	return all
}

// refusedEdit replaces some text of clusterYAML.
type refusedEdit struct{ name, from, to, mentions string }

const endOfSpec = "replicasPerShard: 1\n"

var refusedEdits = []refusedEdit{
	{"no shards", "shards: 3", "shards: 0", "spec.shards"},
	{"wrong type", "shards: 3", "shards: three", "spec.shards"},
	{"rule", endOfSpec, endOfSpec + "  tls: {secretRef: tls}\n", "spec.tls"},
	{"own label", "  name:", "  labels: {version: 1.0+abc}\n  name:", "metadata.labels"},
	{"own finalizer", "  name:", "  finalizers: [not a name]\n  name:", "metadata.finalizers"},
}

var subtlerEdits = []refusedEdit{
	{"required field removed", "  shards: 3\n", "", "spec.shards"},
	{"unknown field", endOfSpec, endOfSpec + "  replicas: 2\n", "spec.replicas"},
	{"beyond 32 bits", endOfSpec, "replicasPerShard: 3000000000\n", "replicasPerShard"},
	{"cue quoted by a rule", endOfSpec, endOfSpec + "  podLabels: {'this is immutable field': x}\n", "spec.podLabels"},
	{"cue with a tab", endOfSpec, endOfSpec + "  podLabels: {\"is\\timmutable\\nfield\": x}\n", "spec.podLabels"},
	{"cue quoted by the schema", endOfSpec, endOfSpec + "  placement: {zoneSpread: it is immutable}\n", "spec.placement.zoneSpread"},
}

func (e refusedEdit) on(text string) string { return strings.Replace(text, e.from, e.to, 1) }

func TestFluxForceDeletesNothing(t *testing.T) {
	text := clusterYAML("flux-force")
	objects := parse(t, "%s", text)
	_, err := flux().ApplyAll(t.Context(), objects, forced())
	require.NoError(t, err)
	live := fetch(t, objects[0])
	removeAfterwards(t, live)

	for _, edit := range slices.Concat(refusedEdits, subtlerEdits) {
		t.Run(edit.name, func(t *testing.T) {
			_, err := flux().ApplyAll(t.Context(), parse(t, "%s", edit.on(text)), forced())
			require.ErrorContains(t, err, edit.mentions)
			requireUntouched(t, live)
		})
	}
}

func TestKubectlForceDeletesNothing(t *testing.T) {
	cacheDir := t.TempDir()
	for name, flags := range map[string][]string{"client-side": {"--force"}, "server-side": {"--server-side", "--force-conflicts"}} {
		text := clusterYAML(name)
		args := append([]string{"apply", "-f", "-"}, flags...)
		output, err := kubectl(t, cacheDir, text, args...)
		require.NoError(t, err, output)
		live := fetch(t, parse(t, "%s", text)[0])
		removeAfterwards(t, live)

		for _, edit := range refusedEdits {
			t.Run(name+"/"+edit.name, func(t *testing.T) {
				output, err := kubectl(t, cacheDir, edit.on(text), args...)
				require.Error(t, err, output)
				assert.Contains(t, output, edit.mentions)
				requireUntouched(t, live)
			})
		}
	}
}

func TestForceDeletesNoMenuItem(t *testing.T) {
	cacheDir := t.TempDir()
	documents := strings.Split(fmt.Sprintf(wholeCommit, "forced-menu"), "---\n")
	ownLabel := refusedEdit{"own label", "metadata: {", "metadata: {labels: {version: 1.0+abc}, ", "metadata.labels"}
	for i, edit := range []refusedEdit{
		{"image", "version: 9.0.3", "version: 9.0", "spec.version"},
		{"config", "maxShards: 3", "maxShards: three", "spec.policy.maxShards"},
		{"role", "access: allow", "access: always", "spec.categories[0].access"},
	} {
		t.Run(edit.name, func(t *testing.T) {
			text := documents[i]
			output, err := kubectl(t, cacheDir, text, "apply", "-f", "-")
			require.NoError(t, err, output)
			live := fetch(t, parse(t, "%s", text)[0])
			removeAfterwards(t, live)

			output, err = kubectl(t, cacheDir, edit.on(text), "apply", "--force", "-f", "-")
			require.Error(t, err, output)
			assert.Contains(t, output, edit.mentions)
			requireUntouched(t, live)
			for _, edit := range []refusedEdit{edit, ownLabel} {
				_, err = flux().ApplyAll(t.Context(), parse(t, "%s", edit.on(text)), forced())
				require.ErrorContains(t, err, edit.mentions)
				requireUntouched(t, live)
			}
		})
	}
}

// The API server refuses these where no webhook can answer first, in a way that makes force try to delete. The manual
// says so, and that deletionProtection is the guard.
func TestDeletionProtectionStopsForceWhereNoWebhookIsAsked(t *testing.T) {
	cacheDir, text := t.TempDir(), clusterYAML("unknown-field")+"  deletionProtection: true\n"
	output, err := kubectl(t, cacheDir, text, "apply", "-f", "-")
	require.NoError(t, err, output)
	live := fetch(t, parse(t, "%s", text)[0])
	removeAfterwards(t, live)

	output, err = kubectl(t, cacheDir, text+"  replicas: 2\n", "apply", "--force", "-f", "-")
	require.Error(t, err, output)
	assert.Contains(t, output, "may not be deleted")
	for _, faulty := range []string{
		text + "  paused: it is immutable\n",
		strings.Replace(text, "  name:", "  resourceVersion: '1'\n  name:", 1),
		strings.Replace(text, "  name:", "  uid: 00000000-0000-0000-0000-000000000000\n  name:", 1),
		strings.Replace(text, "  name:", "  ownerReferences: [{uid: a}]\n  name:", 1),
	} {
		_, err = flux().ApplyAll(t.Context(), parse(t, "%s", faulty), forced())
		assert.ErrorContains(t, err, "may not be deleted", faulty)
	}
	requireUntouched(t, live)
}

// This is the hazard itself, and shows that the tests above can fail.
func TestForceDeletesWithoutTheWebhook(t *testing.T) {
	text := clusterYAML("unguarded")
	live := store(t, parse(t, "%s", text)[0])
	require.NoError(t, stand.Unregister(t.Context()))
	defer func() { require.NoError(t, stand.Register(t.Context())) }()

	_, err := flux().ApplyAll(t.Context(), parse(t, "%s", refusedEdits[0].on(text)), forced())
	require.Error(t, err)
	assert.EqualValues(t, http.StatusNotFound, rig.Status(stand.Client.Get(t.Context(), client.ObjectKeyFromObject(live), live.DeepCopy())).Code)
}
