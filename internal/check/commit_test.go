package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestThePolicyMustBeRaisedFirst(t *testing.T) {
	limited := func(maxShards int) string { return fmt.Sprintf("%s  policy: {maxShards: %d}\n", soundMenu, maxShards) }
	grown := strings.Replace(soundCluster, "shards: 3", "shards: 5", 1)
	selective := soundMenu + "  policy: {namespaceSelector: {matchLabels: {tier: gold}}}\n---\n" +
		"{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {tier: %s}}}"
	const first = "must be at most 3; policy.maxShards of ValkeyConfig \"small\" must be raised first"
	for name, c := range map[string]struct {
		oldMenu, oldCluster, menu, cluster string
		errors                             []string
	}{
		"raised with a cluster":      {limited(3), soundCluster, limited(5), grown, []string{first + ", in an earlier commit"}},
		"raised for a new cluster":   {limited(3), "", limited(5), grown, []string{first + ", in an earlier commit"}},
		"not raised":                 {limited(3), soundCluster, limited(3), grown, []string{first}},
		"raised earlier":             {limited(5), soundCluster, limited(5), grown, nil},
		"raised to what runs":        {limited(3), grown, limited(5), grown, nil},
		"a new config":               {"", "", limited(5), grown, nil},
		"a namespace gets its label": {fmt.Sprintf(selective, "tin"), "", fmt.Sprintf(selective, "gold"), grown, nil},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, map[string]string{"old/menu.yaml": c.oldMenu, "old/c.yaml": c.oldCluster, "new/menu.yaml": c.menu, "new/c.yaml": c.cluster})
			var errors []string
			for _, finding := range run(t, Options{Paths: []string{"new"}, Old: []string{"old"}}).Findings {
				if finding.Severity == Error {
					errors = append(errors, finding.Message)
				}
			}
			assert.Equal(t, c.errors, errors)
		})
	}
}

func TestCopiesArePairedByPath(t *testing.T) {
	dev, prod := soundCluster, soundCluster+"  deletionProtection: true\n  tls: {secretRef: tls}\n"
	devGone := []string{"old/dev/c.yaml:4:3 notice impact metadata.name"}
	for name, c := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"prod is removed": {map[string]string{"new/dev/c.yaml": dev}, []string{"old/prod/c.yaml:9:3 error deletion-protection spec.deletionProtection"}},
		"dev is removed":  {map[string]string{"new/prod/c.yaml": prod}, devGone},
		"dev is renamed": {map[string]string{"new/prod/c.yaml": prod, "new/prod/dev.yaml": dev},
			[]string{"new/prod/dev.yaml:4:3 warning redefined metadata.name"}},
		"a copy is added": {map[string]string{"new/dev/a.yaml": prod, "new/dev/c.yaml": dev, "new/prod/c.yaml": prod},
			[]string{"new/dev/c.yaml:4:3 warning redefined metadata.name", "new/prod/c.yaml:4:3 warning redefined metadata.name"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.files["old/dev/c.yaml"], c.files["old/prod/c.yaml"] = dev, prod
			// One copy of the menu goes too, which leaves no cluster without it.
			c.files["old/dev/menu.yaml"], c.files["old/prod/menu.yaml"] = soundMenu, soundMenu
			c.files["new/dev/menu.yaml"], c.files["new/prod/menu.yaml"] = "", soundMenu
			inFolder(t, c.files)
			assert.Equal(t, c.want, outline(run(t, Options{Paths: []string{"new"}, Old: []string{"old"}})))
			assert.Equal(t, c.want, outline(run(t, Options{Paths: []string{"new/dev", "new/prod"}, Old: []string{"old/dev", "old/prod"}})))
		})
	}
}

func TestNewClustersAreNotCountedAsRolled(t *testing.T) {
	upgraded := strings.ReplaceAll(soundMenu, "9.0.3", "9.1.0") + "---\n" + soundCluster + "---\n" + strings.Replace(soundCluster, "cache", "other", 1)
	inFolder(t, map[string]string{"none": soundMenu, "one": soundMenu + "---\n" + soundCluster, "new": upgraded})
	assert.Empty(t, run(t, Options{Paths: []string{"new"}, Old: []string{"none"}}).Findings)
	assert.Contains(t, fmt.Sprint(run(t, Options{Paths: []string{"new"}, Old: []string{"one"}}).Findings), "rolls 1 cluster [")
}
