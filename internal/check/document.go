package check

import (
	"bytes"
	"fmt"
	"regexp"

	yamlnode "go.yaml.in/yaml/v3"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// document is one YAML document or JSON value. Its values come from kubectl's own parser. That one keeps
// no positions, so a document with something to report is parsed again into a tree that has them.
type document struct {
	text   []byte
	start  position
	isJSON bool

	root *yamlnode.Node
}

// decode returns nil for an empty document. Despite a duplicate key it returns the value too.
func (d *document) decode() (any, *problem) {
	asJSON, duplicates := d.text, false
	if !d.isJSON {
		if trouble := d.checkAliases(); trouble != nil {
			return nil, trouble
		}
		var err error
		if asJSON, err = yaml.YAMLToJSONStrict(d.text); err != nil {
			if asJSON, err = yaml.YAMLToJSON(d.text); err != nil {
				return nil, d.syntaxProblem(err)
			}
			duplicates = true // or a key that overrides a merged one, which strict parsing refuses too
		}
		if trouble := d.checkIgnoredText(); trouble != nil {
			return nil, trouble
		}
	}
	var value any
	repeated, err := strictjson.UnmarshalStrict(asJSON, &value, strictjson.DisallowDuplicateFields)
	if err != nil {
		return nil, &problem{d.start, ruleSyntax, err.Error()}
	}
	if duplicates || len(repeated) > 0 {
		if trouble := d.duplicateKey(d.tree()); trouble != nil {
			return value, trouble
		}
	}
	if len(repeated) > 0 {
		return value, &problem{d.start, ruleDuplicateKey, repeated[0].Error()}
	}
	return value, nil
}

// surrogateEscape and `\/` are the escapes of JSON that the YAML parser lacks. Others of the same length stand in.
var surrogateEscape = regexp.MustCompile(`\\u[dD][89a-fA-F]`)

// tree returns an empty node if the document does not parse.
func (d *document) tree() *yamlnode.Node {
	if d.root != nil {
		return d.root
	}
	text := d.text
	if d.isJSON {
		text = bytes.ReplaceAll(surrogateEscape.ReplaceAll(text, []byte(`\u00`)), []byte(`\/`), []byte(`\_`))
	}
	var parsed yamlnode.Node
	d.root = &yamlnode.Node{Line: 1, Column: 1}
	if yamlnode.Unmarshal(text, &parsed) == nil && len(parsed.Content) > 0 {
		d.root = parsed.Content[0]
	}
	return d.root
}

func (d *document) positionOf(node *yamlnode.Node) position {
	if node.Line == 1 {
		return position{line: d.start.line, column: d.start.column + node.Column - 1}
	}
	return position{line: d.start.line + node.Line - 1, column: node.Column}
}

func (d *document) duplicateKey(node *yamlnode.Node) *problem {
	first := map[string]*yamlnode.Node{}
	for i, child := range node.Content {
		if node.Kind == yamlnode.MappingNode && i%2 == 0 && child.Kind == yamlnode.ScalarNode && !isMerge(child) {
			if earlier := first[child.Value]; earlier != nil {
				cure := "remove one, since kubectl would keep only the last"
				if node == d.root && (child.Value == "apiVersion" || child.Value == "kind") {
					cure = "put a line of `---` between two objects"
				}
				return &problem{d.positionOf(child), ruleDuplicateKey,
					fmt.Sprintf("duplicate key %q, first set on line %d; %s", child.Value, d.positionOf(earlier).line, cure)}
			}
			first[child.Value] = child
		}
		if trouble := d.duplicateKey(child); trouble != nil {
			return trouble
		}
	}
	return nil
}

// ignoredText matches the two ways in which YAML ends a document where kubectl does not split the file.
var ignoredText = regexp.MustCompile(`(?:\r---|[\r\n]\.\.\.)(?:[ \t]+(?:#[^\r\n]*)?)?[\r\n](?:\s|#[^\r\n]*[\r\n])*([^\s#])`)

func (d *document) checkIgnoredText() *problem {
	if !bytes.Contains(d.text, []byte("\r---")) && !bytes.Contains(d.text, []byte("...")) {
		return nil
	}
	match := ignoredText.FindSubmatchIndex(d.text)
	if match == nil {
		return nil
	}
	return &problem{d.start.after(d.text[:match[2]]), ruleSyntax,
		"kubectl would ignore the text from here on; separate documents with a line of `---`, and end lines with LF or CRLF"}
}
