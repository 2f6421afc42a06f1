package check

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

const cutOffHint = "; is the file cut off?"

var (
	yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	// grammarError matches the errors whose line the parser counts from 0. Those of its scanner count from 1.
	grammarError  = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or '[\]}]'|<document start>)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

// syntaxProblem places a parser's error in the file, and adds the cure where the cause is plain.
func (d *document) syntaxProblem(err error) *problem {
	parts := yamlError.FindStringSubmatch(err.Error())
	message := parts[2]
	line, _ := strconv.Atoi(parts[1]) // no number means the first line, or no particular one
	if grammarError.MatchString(message) {
		line++
	}
	offset, text := lineAt(d.text, line)
	indent := len(text) - len(bytes.TrimLeft(text, " "))
	falseSpace := falseSpaceNear(d.text, offset, offset+len(text))

	switch anchor := unknownAnchor.FindStringSubmatch(message); {
	case anchor != nil:
		offset = max(0, bytes.Index(d.text, []byte("*"+anchor[1])))
		message = "an alias names no earlier anchor in its document; put a value that starts with * in quotes"
	case strings.Contains(message, "control characters"):
		offset = max(0, bytes.IndexFunc(d.text, func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\r\n\u0085", r) }))
		message += "; save the file as UTF-8, or as UTF-16 with a byte order mark"
	case strings.Contains(message, "map key"):
		message = "a key must be a string; put a value that starts with { in quotes" // the parser's words quote the value
	case strings.HasPrefix(message, "cannot decode"):
		message = "a value does not fit its tag; put a value that starts with ! in quotes" // here too
	case bytes.HasPrefix(text[indent:], []byte("\t")):
		offset += indent
		message = "a tab may not indent a line; use spaces"
	case bytes.HasPrefix(text[indent:], []byte("```")):
		message = "a Markdown code fence is not YAML; remove the line"
	case bytes.HasPrefix(bytes.TrimSpace(d.text), []byte("//")):
		offset = bytes.Index(d.text, []byte("//"))
		message = "// starts a comment neither in JSON nor in YAML; remove the line"
	case falseSpace >= 0:
		r, _ := utf8.DecodeRune(d.text[falseSpace:])
		offset = falseSpace
		message += fmt.Sprintf("; the character %U here only looks like a space, so replace it with one", r)
	case offset+len(text) >= len(bytes.TrimRight(d.text, " \r\n")) && mayBeCutOff(message):
		offset += indent
		message += cutOffHint
	default:
		offset += indent
	}
	return &problem{d.start.after(d.text[:offset]), ruleSyntax, "invalid YAML: " + message}
}

// falseSpaceNear returns the offset of a no-break space or its like, as web pages and word processors leave them,
// in a line or the one before it, or -1. The parser often stumbles a line late.
func falseSpaceNear(text []byte, lineStart, lineEnd int) int {
	start := bytes.LastIndexByte(text[:max(0, lineStart-1)], '\n') + 1
	index := bytes.IndexFunc(text[start:lineEnd], func(r rune) bool { return r != ' ' && unicode.Is(unicode.Zs, r) })
	if index < 0 {
		return -1
	}
	return start + index
}

func mayBeCutOff(message string) bool {
	return strings.Contains(message, "end of stream") || strings.Contains(message, "expected ','") ||
		strings.Contains(message, "expected ':'") || strings.Contains(message, "expected node content")
}

// lineAt returns the offset and text of a line, or of the last one before it that is not blank.
func lineAt(text []byte, number int) (offset int, found []byte) {
	next := 0
	for line := range bytes.Lines(text) {
		if len(bytes.Trim(line, " \r\n")) > 0 {
			offset, found = next, line
		}
		next += len(line)
		if number--; number <= 0 {
			break
		}
	}
	return offset, found
}

var (
	templateAction = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	actionLine     = regexp.MustCompile(`(?m)^[ \t]*(?:\x00[ \t]*)+\r?$`)
)

// isTemplate reports whether a document that does not parse would do so without its {{ actions }}. A broken
// manifest that merely quotes a template, as annotations for secret injectors do, is not one.
func (d *document) isTemplate() bool {
	if !templateAction.Match(d.text) {
		return false
	}
	marked := templateAction.ReplaceAll(d.text, []byte{0})
	plain := &document{text: bytes.ReplaceAll(actionLine.ReplaceAll(marked, nil), []byte{0}, []byte("x"))}
	if plain.checkAliases() != nil {
		return false
	}
	_, err := yaml.YAMLToJSON(plain.text)
	return err == nil
}
