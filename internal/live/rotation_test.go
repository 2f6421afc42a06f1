package live

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/valkeyoperator/valkey-operator/internal/certs"
	"github.com/valkeyoperator/valkey-operator/internal/certs/certstest"
)

// pki names leaves "a1", "a2", "b1"… after their CAs 'a', 'b' and 'c'.
type pki struct {
	roots  map[rune]certs.Bundle
	leaves map[string]certs.Identity
}

func newPKI(t *testing.T) pki {
	p := pki{roots: map[rune]certs.Bundle{}, leaves: map[string]certs.Identity{}}
	for _, name := range "abc" {
		ca := certstest.NewAuthority(t, string(name))
		p.roots[name] = certs.Bundle{ca.Cert}
		for _, serial := range "12" {
			p.leaves[string(name)+string(serial)] = ca.Issue(t, []string{"c"}).Identity
		}
	}
	return p
}

// material reads "a1/ab" as leaf a1, trusting a and b.
func (p pki) material(text string) certs.Material {
	material := certs.Material{Identity: p.leaves[text[:2]]}
	for _, name := range text[3:] {
		material.Trust = material.Trust.With(p.roots[name])
	}
	return material
}

func (p pki) describe(material certs.Material) string {
	var text string
	for name, leaf := range p.leaves {
		if leaf.Equal(material.Identity) {
			text = name + "/"
		}
	}
	for _, root := range material.Trust {
		text += root.Subject.CommonName
	}
	return text
}

func TestRotationStages(t *testing.T) {
	p := newPKI(t)
	for name, test := range map[string]struct {
		from, to string
		loaded   bool
		want     []string
	}{
		"no change":                   {"a1/a", "a1/a", true, nil},
		"renewal":                     {"a1/a", "a2/a", true, []string{"a2/a"}},
		"renewal with a node behind":  {"a1/a", "a2/a", false, []string{"a2/a"}},
		"swap":                        {"a1/a", "b1/b", true, []string{"a1/ab", "b1/ab", "b1/b"}},
		"swap with a node behind":     {"a1/a", "b1/b", false, []string{"a1/ab"}},
		"user skips the first stage":  {"a1/a", "b1/ba", true, []string{"a1/ba", "b1/ba"}},
		"user skips the second stage": {"a1/ab", "b1/b", true, []string{"b1/ab", "b1/b"}},
		"drop with a node behind":     {"b1/ab", "b1/b", false, nil},
		"revert half way":             {"b1/ab", "a1/a", true, []string{"a1/ab", "a1/a"}},
		"third CA half way":           {"b1/ab", "c1/c", true, []string{"b1/abc", "c1/abc", "c1/c"}},
	} {
		t.Run(name, func(t *testing.T) {
			var stages []string
			current := p.material(test.from)
			for range 5 {
				if next := NextMaterial(current, p.material(test.to), test.loaded); !next.Equal(current) {
					stages, current = append(stages, p.describe(next)), next
				}
			}
			assert.Equal(t, test.want, stages)
		})
	}
}

// Whatever the user writes and however servers lag, all of them trust each other, the operator
// trusts all of them, and the rotation ends.
func TestRotationKeepsMutualTrust(t *testing.T) {
	p := newPKI(t)
	secrets := rapid.SampledFrom([]string{"a1/a", "a2/a", "a1/ab", "b1/ab", "b1/b", "b2/bc", "c1/c", "c2/abc"})
	rapid.Check(t, func(t *rapid.T) {
		wanted := p.material("a1/a")
		stages, held := []certs.Material{wanted}, make([]int, 2)
		for range 25 {
			last := len(stages) - 1
			switch event := rapid.IntRange(0, 3).Draw(t, "event"); event {
			case 0, 1:
				held[event] = rapid.IntRange(held[event], last).Draw(t, "delivered")
			case 2:
				wanted = p.material(secrets.Draw(t, "secret"))
			case 3:
				if next := NextMaterial(stages[last], wanted, min(held[0], held[1]) == last); !next.Equal(stages[last]) {
					stages = append(stages, next)
				}
			}
			inUse := stages[min(held[0], held[1]):]
			for _, one := range inUse {
				for _, other := range inUse {
					leaf, trust := p.describe(one)[:1], p.describe(other)[3:]
					require.Contains(t, trust, leaf, fmt.Sprint(p.describe(other), " does not trust ", p.describe(one)))
				}
			}
		}
		current := stages[len(stages)-1]
		for range 3 {
			current = NextMaterial(current, wanted, true)
		}
		require.Equal(t, p.describe(wanted), p.describe(current))
	})
}

func TestRevertedMaterialGetsANewRevision(t *testing.T) {
	p := newPKI(t)
	first := TLSRevision("", p.material("a1/a"))
	second := TLSRevision(first, p.material("a2/a"))
	assert.NotEqual(t, first, second)
	assert.NotEqual(t, first, TLSRevision(second, p.material("a1/a")))
	assert.NotEqual(t, first, TLSRevision("", p.material("a1/ab")))
}
