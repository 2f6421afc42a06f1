// Package cases is the table of requests and verdicts that tests run through the rules, through a real
// API server and through `webhook check`.
//
// Each YAML file is a list of cases. A case has one of create, update, scale and delete, which holds
// an object in short form, such as {cluster: NAME, annotations: {…}, spec: {…}}. For an update or a
// scale, `to` replaces fields of that spec, and null removes one. `given` lists other objects, besides
// those of shared.yaml. Each line of `want` reads "SEVERITY RULE FIELD: MESSAGE".
//
// Required fields that a case leaves out get sound values. THIS stands for a name that no other case
// has, and REPEAT(a,3) for "aaa".
package cases

import (
	"embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

//go:embed *.yaml
var files embed.FS

const sharedFile = "shared.yaml"

// Operation is what a case asks of the API server.
type Operation string

// The values of Operation.
const (
	Create Operation = "create"
	Update Operation = "update"
	Delete Operation = "delete"
	Scale  Operation = "scale"
)

// Case is one request and its whole verdict. Its objects pass the CRD schema.
type Case struct {
	Name      string
	Operation Operation
	// Given is everything else that the case needs. Some of it is faulty on purpose.
	Given []*unstructured.Unstructured
	// Old is nil for Create, and New for Delete.
	Old, New   *unstructured.Unstructured
	ByOperator bool
	Want       []Want
}

// Want is one expected finding.
type Want struct {
	Severity, Rule, Field, Message string
}

// entry is a case as it is written.
type entry struct {
	Name          string            `json:"name"`
	Given         []shortObject     `json:"given"`
	Create        *shortObject      `json:"create"`
	Update        *shortObject      `json:"update"`
	Scale         *shortObject      `json:"scale"`
	Delete        *shortObject      `json:"delete"`
	To            fields            `json:"to"`
	ToAnnotations map[string]string `json:"toAnnotations"`
	ByOperator    bool              `json:"byOperator"`
	Want          []string          `json:"want"`
}

var (
	repeatMacro = regexp.MustCompile(`REPEAT\((\w+),(\d+)\)`)
	wantLine    = regexp.MustCompile(`^(\S+) (\S+) (.+?): (.+)$`)
)

// Load returns every case.
func Load() ([]Case, error) {
	var shared []shortObject
	text, err := files.ReadFile(sharedFile)
	if err == nil {
		err = yaml.UnmarshalStrict(text, &shared)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", sharedFile, err)
	}
	listing, err := files.ReadDir(".")
	if err != nil {
		return nil, err
	}
	var all []Case
	for _, file := range listing {
		if file.Name() == sharedFile {
			continue
		}
		entries, err := readEntries(file.Name(), len(all))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
		for _, entry := range entries {
			c, err := entry.expand(shared)
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", file.Name(), entry.Name, err)
			}
			c.Name = strings.TrimSuffix(file.Name(), ".yaml") + ": " + entry.Name
			all = append(all, c)
		}
	}
	return all, nil
}

// readEntries numbers THIS from first.
func readEntries(file string, first int) ([]entry, error) {
	raw, err := files.ReadFile(file)
	if err != nil {
		return nil, err
	}
	text := repeatMacro.ReplaceAllStringFunc(string(raw), func(macro string) string {
		match := repeatMacro.FindStringSubmatch(macro)
		times, _ := strconv.Atoi(match[2]) // the pattern allows only digits
		return strings.Repeat(match[1], times)
	})
	const start = "\n- name:"
	chunks := strings.Split("\n"+text, start)
	for i := range chunks {
		chunks[i] = strings.ReplaceAll(chunks[i], "THIS", fmt.Sprintf("c%03d", first+i))
	}
	var entries []entry
	err = yaml.UnmarshalStrict([]byte(strings.Join(chunks, start)), &entries)
	return entries, err
}

func (e entry) expand(shared []shortObject) (Case, error) {
	c := Case{ByOperator: e.ByOperator}
	for _, list := range [][]shortObject{shared, e.Given} {
		for _, short := range list {
			c.Given = append(c.Given, short.expand())
		}
	}
	switch {
	case e.Create != nil:
		c.Operation, c.New = Create, e.Create.expand()
	case e.Update != nil:
		c.Operation, c.Old, c.New = Update, e.Update.expand(), e.Update.changed(e.To, e.ToAnnotations).expand()
	case e.Scale != nil:
		c.Operation, c.Old, c.New = Scale, e.Scale.expand(), e.Scale.changed(e.To, nil).expand()
	case e.Delete != nil:
		c.Operation, c.Old = Delete, e.Delete.expand()
	default:
		return c, fmt.Errorf("must have one of %s, %s, %s and %s", Create, Update, Scale, Delete)
	}
	for _, line := range e.Want {
		match := wantLine.FindStringSubmatch(line)
		if match == nil {
			return c, fmt.Errorf("want %q must read SEVERITY RULE FIELD: MESSAGE", line)
		}
		c.Want = append(c.Want, Want{Severity: match[1], Rule: match[2], Field: match[3], Message: match[4]})
	}
	return c, nil
}

// Stored returns, once each and Namespaces first, every object that exists before the requests. No case
// disturbs another, so one API server can hold them all and take each request as a dry run.
func Stored(all []Case) []*unstructured.Unstructured {
	var namespaces, others []*unstructured.Unstructured
	seen := map[string]bool{}
	for _, c := range all {
		for _, object := range append([]*unstructured.Unstructured{c.Old}, c.Given...) {
			if object == nil {
				continue
			}
			switch key := object.GetKind() + "/" + object.GetNamespace() + "/" + object.GetName(); {
			case seen[key]:
			case object.GetKind() == kindNamespace:
				seen[key], namespaces = true, append(namespaces, object)
			default:
				seen[key], others = true, append(others, object)
			}
		}
	}
	return append(namespaces, others...)
}
