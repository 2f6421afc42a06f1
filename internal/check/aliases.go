package check

import (
	"bytes"
	"fmt"

	yamlnode "go.yaml.in/yaml/v3"
)

// A document may grow through aliases to aliasAllowance bytes plus aliasFactor times its size. The parser's
// own guard counts nodes, so it lets one long string be repeated into gigabytes.
const (
	aliasAllowance = 256 << 10
	aliasFactor    = 50
)

// checkAliases measures what a document expands to, without expanding it.
func (d *document) checkAliases() *problem {
	if bytes.IndexByte(d.text, '&') < 0 || bytes.IndexByte(d.text, '*') < 0 {
		return nil
	}
	measure := expansion{limit: min(aliasAllowance+aliasFactor*len(d.text), 2*maxFileBytes), anchors: map[*yamlnode.Node]int{}}
	if culprit := measure.add(d.tree()); culprit != nil {
		return &problem{d.positionOf(culprit), ruleAliases,
			fmt.Sprintf("aliases may not expand a document of %d bytes to more than %d; nest fewer of them", len(d.text), measure.limit)}
	}
	return nil
}

type expansion struct {
	total, limit int
	// anchors holds the expanded size of each anchored node that has been read to its end.
	anchors map[*yamlnode.Node]int
}

// add returns the node at which the limit is passed, or nil.
func (e *expansion) add(node *yamlnode.Node) *yamlnode.Node {
	before := e.total
	if node.Kind == yamlnode.AliasNode {
		size, complete := e.anchors[node.Alias]
		if !complete { // it is inside its own anchor
			return node
		}
		e.total += size
	} else {
		e.total += len(node.Value) + 1
	}
	if e.total > e.limit {
		return node
	}
	for _, child := range node.Content {
		if culprit := e.add(child); culprit != nil {
			return culprit
		}
	}
	if node.Anchor != "" {
		e.anchors[node] = e.total - before
	}
	return nil
}
