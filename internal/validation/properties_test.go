package validation_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"pgregory.net/rapid"
	"sigs.k8s.io/randfill"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/deploy"
	"github.com/valkeyoperator/valkey-operator/internal/menu"
	"github.com/valkeyoperator/valkey-operator/internal/validation"
)

// Flux's force deletes the live object on a refusal that matches this.
var recreateTrigger = regexp.MustCompile(`is\simmutable|immutable\sfield`)

// secret is given as every password hash of a random object.
const secret = "hunter2"

var loadDefinitions = sync.OnceValues(func() (apiextensionsv1.CustomResourceDefinitionList, error) {
	var list apiextensionsv1.CustomResourceDefinitionList
	err := json.Unmarshal(deploy.CRDs, &list)
	return list, err
})

// assertFit checks what must hold of every finding on an object of the given kind.
func assertFit(t require.TestingT, kind string, finding validation.Finding) {
	for _, text := range []string{finding.Full(), finding.String()} {
		assert.NotRegexp(t, recreateTrigger, text)
		assert.NotContains(t, text, secret)
		assert.False(t, strings.ContainsFunc(text, unicode.IsControl), "control character in %q", text)
	}
	if finding.Severity != validation.Fault {
		assert.Less(t, len(finding.String()), 120)
	}
	definitions, err := loadDefinitions()
	require.NoError(t, err)
	i := slices.IndexFunc(definitions.Items, func(d apiextensionsv1.CustomResourceDefinition) bool { return d.Spec.Names.Kind == kind })
	exists := finding.Field == "metadata.name" || strings.HasPrefix(finding.Field, "metadata.annotations["+v1alpha1.ReservedPrefix) ||
		hasPath(definitions.Items[i].Spec.Versions[0].Schema.OpenAPIV3Schema, "."+finding.Field)
	assert.True(t, exists, "%s has no field %s", kind, finding.Field)
}

var pathStep = regexp.MustCompile(`^(?:\.(\w+)|\[\d+\])`)

func hasPath(schema *apiextensionsv1.JSONSchemaProps, path string) bool {
	if path == "" {
		return true
	}
	if schema.AdditionalProperties != nil { // every map holds scalars, so its key ends the path
		return strings.HasPrefix(path, "[") && strings.HasSuffix(path, "]")
	}
	step := pathStep.FindStringSubmatch(path)
	if step == nil {
		return false
	}
	if step[1] == "" {
		return schema.Items != nil && hasPath(schema.Items.Schema, path[len(step[0]):])
	}
	child, exists := schema.Properties[step[1]]
	return exists && hasPath(&child, path[len(step[0]):])
}

// Few names, so that references often meet; and words that reach deep into the rules.
var (
	names = []string{"a", "b", "c"}
	words = append([]string{
		"", " ", "*", "x)", "a\nb", "\x00", "\xff", "é", "is immutable", "immutable\tfield", "valkey.gomomento.com/x", "app.kubernetes.io/name",
		"maxmemory", "MAXMEMORY", "timeout", "hash-seed", "requirepass", "port", "1gb", "1Gi", "900mb", "1e99", "-1", "9.0.0", "9.1", "8", "latest",
		"get", "config", "msetex", "read", "default", "Exists", "In", "Localhost", "ClusterIssuer", strings.Repeat("a", 300),
	}, slices.Repeat(names, 6)...)
)

func randomObject(seed int64, kind string) runtime.Object {
	pick := func(c randfill.Continue, from []string) string { return from[c.Intn(len(from))] }
	filler := randfill.NewWithSeed(seed).NilChance(0.3).NumElements(0, 3).Funcs(
		func(text *string, c randfill.Continue) {
			if *text = pick(c, words); c.Intn(10) == 0 {
				*text = c.String(0)
			}
		},
		func(n *int32, c randfill.Continue) { *n = []int32{0, 1, 3, 16, 999, 1<<31 - 1, -1 << 31}[c.Intn(7)] },
		func(scalar *v1alpha1.Scalar, c randfill.Continue) {
			if *scalar = v1alpha1.NewScalar(pick(c, words)); c.Intn(4) == 0 {
				scalar.Raw = []byte(pick(c, []string{"", "null", "true", "0.5", "[1]", "{}", `"`}))
			}
		},
		func(binding *v1alpha1.ACLBinding, c randfill.Continue) {
			c.FillNoCustom(binding)
			binding.PasswordHashes = []string{secret}
		},
	)
	name := names[uint64(seed)%uint64(len(names))]
	switch kind {
	case v1alpha1.KindImage:
		image := &v1alpha1.ValkeyImage{}
		image.Name = name
		filler.Fill(&image.Spec)
		return image
	case v1alpha1.KindConfig:
		config := &v1alpha1.ValkeyConfig{}
		config.Name = name
		filler.Fill(&config.Spec)
		return config
	case v1alpha1.KindRole:
		role := &v1alpha1.ValkeyRole{}
		role.Name = name
		filler.Fill(&role.Spec)
		return role
	case v1alpha1.KindCluster:
		cluster := &v1alpha1.ValkeyCluster{}
		cluster.Name, cluster.Namespace = name, "shop"
		filler.Fill(&cluster.Spec)
		return cluster
	default:
		node := &v1alpha1.ValkeyNode{}
		filler.Fill(&node.Spec)
		return node
	}
}

var kinds = []string{v1alpha1.KindImage, v1alpha1.KindConfig, v1alpha1.KindRole, v1alpha1.KindCluster, v1alpha1.KindNode}

// forRandomObjects calls check with a random world and two random revisions of an object, for each kind.
func forRandomObjects(t *testing.T, check func(t *rapid.T, world validation.World, kind string, old, object runtime.Object)) {
	rapid.Check(t, func(t *rapid.T) {
		var objects []runtime.Object
		for i, seed := range rapid.SliceOfN(rapid.Int64(), 0, 16).Draw(t, "world") {
			objects = append(objects, randomObject(seed, kinds[i%4]))
		}
		world := validation.NewSnapshot(objects...)
		seed := rapid.Int64Range(0, 1<<40).Draw(t, "object")
		for _, kind := range kinds {
			check(t, world, kind, randomObject(seed+int64(len(names)), kind), randomObject(seed, kind))
		}
	})
}

func TestAnyInputGetsFitFindings(t *testing.T) {
	forRandomObjects(t, func(t *rapid.T, world validation.World, kind string, old, object runtime.Object) {
		for _, finding := range slices.Concat(
			validation.Validate(world, validation.Request{New: object}),
			validation.Validate(world, validation.Request{Old: old, New: object}),
			validation.ValidateDelete(world, object),
		) {
			assertFit(t, kind, finding)
		}
	})
}

func TestUnchangedSpecIsAlwaysAdmitted(t *testing.T) {
	forRandomObjects(t, func(t *rapid.T, world validation.World, _ string, _, object runtime.Object) {
		assert.Empty(t, validation.Validate(world, validation.Request{Old: object, New: object.DeepCopyObject()}).Faults())
	})
}

func TestReorderingAndRemovingAreAlwaysAdmitted(t *testing.T) {
	forRandomObjects(t, func(t *rapid.T, world validation.World, _ string, _, old runtime.Object) {
		object := old.DeepCopyObject()
		switch object := object.(type) {
		case *v1alpha1.ValkeyCluster:
			// The one removal that is refused is that of the last binding, where it would open default to the outside
			// or a policy requires users.
			config, _ := menu.Resolve(world, object.Spec.ConfigRef) // a broken chain has a policy too
			needsUser := object.Spec.External != nil || ptr.Deref(config.Policy.RequireUsers, false)
			if kept := someOf(t, object.Spec.ACL); len(kept) > 0 || !needsUser {
				object.Spec.ACL = kept
			}
		case *v1alpha1.ValkeyConfig:
			object.Spec.ACL = someOf(t, object.Spec.ACL)
			if pod := object.Spec.Pod; pod != nil {
				pod.Tolerations = someOf(t, pod.Tolerations)
			}
		case *v1alpha1.ValkeyRole:
			object.Spec.Commands = someOf(t, object.Spec.Commands)
		case *v1alpha1.ValkeyImage:
			object.Spec.PullSecrets = someOf(t, object.Spec.PullSecrets)
		}
		assert.Empty(t, validation.Validate(world, validation.Request{Old: old, New: object}).Faults())
	})
}

func someOf[T any](t *rapid.T, items []T) []T {
	return rapid.Permutation(items).Draw(t, "order")[:rapid.IntRange(0, len(items)).Draw(t, "kept")]
}

func TestVerdictIsRepeatableAndLeavesItsInputAlone(t *testing.T) {
	forRandomObjects(t, func(t *rapid.T, world validation.World, _ string, old, object runtime.Object) {
		request := validation.Request{Old: old.DeepCopyObject(), New: object.DeepCopyObject()}
		assert.Equal(t, validation.Validate(world, request), validation.Validate(world, request))
		assert.Equal(t, validation.Request{Old: old, New: object}, request)
	})
}

func misspeltConfig(settings int) *v1alpha1.ValkeyConfig {
	config := &v1alpha1.ValkeyConfig{Spec: v1alpha1.ValkeyConfigSpec{Valkey: map[string]v1alpha1.Scalar{}}}
	config.Name = "huge"
	for i := range settings {
		config.Spec.Valkey[fmt.Sprintf("maxmemory-%d", i)] = v1alpha1.NewScalar("1")
	}
	return config
}

func TestHugeRequestListsAHundredFaultsAtLinearCost(t *testing.T) {
	world := validation.NewSnapshot()
	findings := validation.Validate(world, validation.Request{New: misspeltConfig(250)})
	require.Len(t, findings, 100)
	assert.True(t, strings.HasSuffix(findings[99].Message, " (and 150 more faults)"), findings[99].Message)

	allocations := func(settings int) float64 {
		request := validation.Request{Old: misspeltConfig(settings / 2), New: misspeltConfig(settings)}
		return testing.AllocsPerRun(1, func() { validation.Validate(world, request) })
	}
	assert.Less(t, allocations(20_000), 11*allocations(2_000))
}

func BenchmarkLargestRequest(b *testing.B) {
	config, world := misspeltConfig(140_000), validation.NewSnapshot() // about 3 MiB of JSON
	b.ReportAllocs()
	for b.Loop() {
		validation.Validate(world, validation.Request{Old: config, New: config})
	}
}
