package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/crd"
)

// maxObjectBytes is the API server's limit on a request.
const maxObjectBytes = 3 << 20

type identity struct{ kind, namespace, name string }

// manifest is one object of this API, as the API server would have decoded it.
type manifest struct {
	place
	identity
	// title names the object as it was written, without a defaulted namespace.
	title   string
	content *unstructured.Unstructured
	unknown []string
	// schema is nil for an object that the API server would not get as far as validating, and faults say why.
	schema *crd.Schema
	faults field.ErrorList
	// typed is nil if some value does not fit its Go type, and misfit then names it.
	typed  crd.Object
	misfit *field.Error
}

func newManifest(schemas crd.Schemas, at place, object *unstructured.Unstructured) *manifest {
	m := &manifest{place: at, content: object, identity: identity{kind: object.GetKind(), name: object.GetName()}}
	schema := schemas[m.kind]
	m.title = strings.TrimSpace(m.kind + " " + m.name)
	if schema != nil && schema.Namespaced {
		if object.GetNamespace() != "" {
			m.title = m.kind + " " + object.GetNamespace() + "/" + m.name
		}
		m.namespace = cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
	}
	if m.faults = typeFaults(schemas, object); len(m.faults) > 0 {
		return m
	}
	if m.unknown, m.faults = schema.Normalize(object); len(m.faults) > 0 {
		return m
	}
	object.SetNamespace(m.namespace)
	raw, _ := json.Marshal(object.Object) // it came from JSON
	if len(raw) > maxObjectBytes {
		m.faults = field.ErrorList{field.Forbidden(field.NewPath("spec"),
			fmt.Sprintf("the object has %d bytes as JSON, and the API server takes at most %d", len(raw), maxObjectBytes))}
		return m
	}
	m.schema = schema
	if m.typed, m.misfit = crd.Decode(m.kind, raw); m.misfit != nil {
		m.typed = nil
	}
	return m
}

func typeFaults(schemas crd.Schemas, object *unstructured.Unstructured) field.ErrorList {
	var faults field.ErrorList
	if want := v1alpha1.GroupVersion.String(); object.GetAPIVersion() != want {
		faults = append(faults, field.NotSupported(field.NewPath("apiVersion"), object.GetAPIVersion(), []string{want}))
	}
	if schemas[object.GetKind()] == nil {
		faults = append(faults, field.NotSupported(field.NewPath("kind"), object.GetKind(), slices.Sorted(maps.Keys(schemas))))
	}
	return faults
}

// schemaFaults returns what the API server would refuse before it calls the webhook. Old may be nil.
func (m *manifest) schemaFaults(old *manifest) field.ErrorList {
	if m.schema == nil {
		return m.faults
	}
	var stored *unstructured.Unstructured
	if old != nil {
		stored = old.content
	}
	faults := m.schema.Validate(m.content, stored)
	if len(faults) == 0 && m.misfit != nil {
		return field.ErrorList{m.misfit}
	}
	return faults
}

func (m *manifest) unknownFields() []Finding {
	var findings []Finding
	for _, path := range m.unknown[:min(len(m.unknown), crd.MaxFaults)] {
		message := "unknown field; remove it, or check its indentation"
		if m.schema != nil {
			if name, ok := nearest(path[strings.LastIndexByte(path, '.')+1:], m.schema.FieldsBeside(path)); ok {
				message = fmt.Sprintf("unknown field; did you mean %q?", name)
			}
		}
		findings = append(findings, m.finding(Error, ruleUnknownField, path, message))
	}
	return findings
}

// nearest returns the name that text misspells or abbreviates.
func nearest(text string, names []string) (string, bool) {
	names = slices.DeleteFunc(names, func(name string) bool {
		return len(text) <= maxTypo || !isTypoOf(text, name) && !strings.HasPrefix(name, text)
	})
	if len(names) == 0 {
		return "", false
	}
	return slices.MinFunc(names, func(a, b string) int {
		return cmp.Compare(levenshtein.ComputeDistance(text, a), levenshtein.ComputeDistance(text, b))
	}), true
}

func (m *manifest) finding(severity Severity, rule, field, message string) Finding {
	finding := m.place.finding(severity, rule, field, message)
	finding.Object = m.title
	return finding
}
