package check

import (
	"iter"
	"strconv"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
)

// locate returns where a field is written or, for one that is not, where its nearest parent is.
// A key may be given as .key or as [key], and may itself hold dots and brackets.
func (d *document) locate(path string) position {
	node := d.tree()
	mark := node
	for path != "" {
		var label *yamlnode.Node
		if label, node, path = step(resolve(node), path); node == nil {
			break
		}
		mark = label
	}
	return d.positionOf(mark)
}

// step follows the start of path. The label is the child's key, or the child itself in a list.
func step(node *yamlnode.Node, path string) (label, child *yamlnode.Node, rest string) {
	if node.Kind == yamlnode.SequenceNode {
		digits, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
		index, err := strconv.Atoi(digits)
		if err != nil || index < 0 || index >= len(node.Content) {
			return nil, nil, ""
		}
		return node.Content[index], node.Content[index], rest
	}
	for key, value := range entries(node) {
		if after, ok := cutKey(path, resolve(key).Value); ok && (child == nil || len(after) < len(rest)) {
			label, child, rest = key, value, after
		}
	}
	return label, child, rest
}

func cutKey(path, key string) (rest string, ok bool) {
	if rest, ok = strings.CutPrefix(path[1:], key); !ok {
		return "", false
	}
	if path[0] == '[' {
		if rest, ok = strings.CutPrefix(rest, "]"); !ok {
			return "", false
		}
	}
	return rest, rest == "" || rest[0] == '.' || rest[0] == '['
}

// entries yields a mapping's own keys and values, then those that it merges in.
func entries(mapping *yamlnode.Node) iter.Seq2[*yamlnode.Node, *yamlnode.Node] {
	return func(yield func(key, value *yamlnode.Node) bool) {
		for queue := []*yamlnode.Node{mapping}; len(queue) > 0; queue = queue[1:] {
			node := resolve(queue[0])
			if node.Kind == yamlnode.SequenceNode {
				queue = append(queue, node.Content...)
				continue
			}
			for i := 0; i+1 < len(node.Content); i += 2 {
				if key, value := node.Content[i], node.Content[i+1]; isMerge(key) {
					queue = append(queue, value)
				} else if !yield(key, value) {
					return
				}
			}
		}
	}
}

func resolve(node *yamlnode.Node) *yamlnode.Node {
	if node.Kind == yamlnode.AliasNode {
		return node.Alias
	}
	return node
}

func isMerge(key *yamlnode.Node) bool { return key.Tag == "!!merge" }
