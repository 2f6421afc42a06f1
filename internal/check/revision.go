package check

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/agnivade/levenshtein"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/crd"
	"github.com/valkeyoperator/valkey-operator/internal/validation"
)

// maxTypo is the most edits by which a name counts as a misspelling of another.
const maxTypo = 3

// revision is everything that a set of paths holds.
type revision struct {
	schemas    crd.Schemas
	manifests  []*manifest
	namespaces []runtime.Object
	// problems are the parts that could not be read.
	problems []Finding
	skipped  int
	seen     map[string]bool
}

func readRevision(schemas crd.Schemas, paths []string, stdin io.Reader) *revision {
	r := &revision{schemas: schemas, seen: map[string]bool{}}
	for argument, path := range paths {
		r.addPath(argument, path, stdin)
	}
	return r
}

func (r *revision) addText(source file, text []byte) {
	// What does not parse in a folder is somebody else's business, unless the file speaks of this API.
	concernsUs := source.named || mentionsAPI(text)
	for doc, trouble := range split(text) {
		var value any
		if trouble == nil {
			value, trouble = doc.decode()
		}
		switch {
		case trouble == nil, trouble.rule == ruleDuplicateKey && !mentionsAPI(doc.text):
			r.addValue(place{file: source.name, origin: source.origin, document: doc}, value)
		case concernsUs, trouble.rule == ruleAliases:
			r.problems = append(r.problems, describe(source, doc, trouble))
		default:
			r.skipped++
		}
	}
}

func mentionsAPI(text []byte) bool {
	if bytes.Contains(text, []byte{0}) { // UTF-16 with no byte order mark
		text = bytes.ReplaceAll(text, []byte{0}, nil)
	}
	return bytes.Contains(text, []byte(v1alpha1.Group+"/v"))
}

func describe(source file, doc *document, trouble *problem) Finding {
	finding := Finding{File: source.name, Line: trouble.at.line, Column: trouble.at.column,
		Severity: Unreadable, Rule: trouble.rule, Message: trouble.message}
	if trouble.rule == ruleSyntax && doc.isTemplate() {
		at := doc.start.after(doc.text[:bytes.Index(doc.text, []byte("{{"))])
		finding.Line, finding.Column, finding.Rule = at.line, at.column, ruleTemplate
		finding.Message = "a template cannot be checked; render it, and pass the result on standard input"
		if !source.named {
			finding.Severity = Warning
		}
	}
	return finding
}

func (r *revision) addValue(at place, value any) {
	content, isMap := value.(map[string]any)
	if !isMap {
		r.addOther(at, value)
		return
	}
	object := &unstructured.Unstructured{Object: content}
	apiVersion, kind := object.GetAPIVersion(), object.GetKind()
	items, hasItems := content["items"].([]any)
	switch {
	case hasItems && kind != "" && r.schemas[kind] == nil:
		for i, item := range items {
			// The items of a typed list may leave out their type.
			if entry, ok := item.(map[string]any); ok && entry["kind"] == nil && entry["apiVersion"] == nil {
				entry["apiVersion"], entry["kind"] = apiVersion, strings.TrimSuffix(kind, "List")
			}
			r.addValue(at.item(i), item)
		}
	case r.isOurs(apiVersion, kind):
		r.manifests = append(r.manifests, newManifest(r.schemas, at, object))
	case apiVersion == "v1" && kind == "Namespace":
		r.namespaces = append(r.namespaces, namespaceOf(object))
		r.skipped++
	default:
		r.skipped++
	}
}

// addOther skips what is no object, but for a bare list of ours, which looks as if it would be checked.
func (r *revision) addOther(at place, value any) {
	list, _ := value.([]any)
	for _, item := range list {
		content, _ := item.(map[string]any)
		object := unstructured.Unstructured{Object: content}
		if content["spec"] != nil && r.isOurs(object.GetAPIVersion(), object.GetKind()) {
			r.problems = append(r.problems, at.finding(Unreadable, ruleSyntax, "",
				"kubectl does not read a bare list of objects; make it the `items` of an object with `apiVersion: v1` and `kind: List`"))
			return
		}
	}
	if value != nil {
		r.skipped++
	}
}

// isOurs also claims what was plainly meant for this API, so that a typo or a cut in the first lines is not a way
// to pass unchecked. Other operators have kinds with the same names, under their own groups.
func (r *revision) isOurs(apiVersion, kind string) bool {
	group, _, _ := strings.Cut(apiVersion, "/")
	switch {
	case group == v1alpha1.Group:
		return true
	case kind == "":
		return len(apiVersion) >= len("val") && strings.HasPrefix(v1alpha1.Group, apiVersion)
	default:
		return r.schemas[kind] != nil && (!strings.Contains(apiVersion, "/") || isTypoOf(group, v1alpha1.Group))
	}
}

func isTypoOf(text, name string) bool {
	return len(text) <= len(name)+maxTypo && levenshtein.ComputeDistance(strings.ToLower(text), strings.ToLower(name)) <= maxTypo
}

// namespaceOf keeps what a policy's namespaceSelector looks at.
func namespaceOf(object *unstructured.Unstructured) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: object.GetName(), Labels: object.GetLabels()}}
}

// world returns the revision as the rules see it.
func (r *revision) world() *validation.Snapshot {
	objects := r.namespaces
	for _, m := range r.manifests {
		if m.typed != nil {
			objects = append(objects, m.typed)
		}
	}
	return validation.NewSnapshot(objects...)
}

// place is where an object is written.
type place struct {
	file     string
	origin   origin
	document *document
	// prefix is the object's path in its document: empty, or such as ".items[2]".
	prefix string
}

func (p place) item(index int) place {
	p.prefix += fmt.Sprintf(".items[%d]", index)
	return p
}

func (p place) finding(severity Severity, rule, field, message string) Finding {
	path := p.prefix
	if field != "" {
		path += "." + field
	}
	at := p.document.locate(path)
	return Finding{File: p.file, Line: at.line, Column: at.column, Field: field, Severity: severity, Rule: rule, Message: message}
}
