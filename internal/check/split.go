package check

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"unicode/utf8"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// position counts lines and characters from 1.
type position struct{ line, column int }

var fileStart = position{line: 1, column: 1}

// after returns where text ends if it starts at p.
func (p position) after(text []byte) position {
	if last := bytes.LastIndexByte(text, '\n'); last >= 0 {
		return position{line: p.line + bytes.Count(text, []byte("\n")), column: 1 + utf8.RuneCount(text[last+1:])}
	}
	return position{line: p.line, column: p.column + utf8.RuneCount(text)}
}

// problem is why some text cannot be read.
type problem struct {
	at      position
	rule    string
	message string
}

// split yields a file's documents as kubectl finds them: a stream of JSON values, or YAML between lines
// of `---`. A problem ends the file, and comes with the text that remains.
func split(text []byte) iter.Seq2[*document, *problem] {
	return func(yield func(*document, *problem) bool) {
		if utilyaml.IsJSONBuffer(text) {
			splitJSON(text, yield)
		} else {
			splitYAML(text, fileStart, yield)
		}
	}
}

func splitJSON(text []byte, yield func(*document, *problem) bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	at, offset := fileStart, 0
	for count := 0; ; count++ {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			rest := &document{text: text[offset:], start: at}
			// YAML may start with a brace too, and may follow one JSON value.
			if count <= 1 && startsWithYAML(rest.text) {
				splitYAML(rest.text, at, yield)
			} else {
				yield(rest, jsonProblem(rest))
			}
			return
		}
		end := int(decoder.InputOffset())
		at = at.after(text[offset : end-len(value)])
		if !yield(&document{text: value, start: at, isJSON: true}, nil) {
			return
		}
		at, offset = at.after(value), end
	}
}

func startsWithYAML(text []byte) bool {
	for first, trouble := range func(yield func(*document, *problem) bool) { splitYAML(text, fileStart, yield) } {
		if trouble != nil {
			return false
		}
		if first.checkAliases() != nil {
			return true // to be refused for what it is
		}
		_, err := yaml.YAMLToJSON(first.text)
		return err == nil
	}
	return true
}

func jsonProblem(rest *document) *problem {
	var value json.RawMessage
	err := json.NewDecoder(bytes.NewReader(rest.text)).Decode(&value) // again, for an offset within rest
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return &problem{rest.start.after(rest.text[:max(0, syntax.Offset-1)]), ruleSyntax, "invalid JSON: " + syntax.Error()}
	}
	return &problem{rest.start.after(bytes.TrimRight(rest.text, " \t\r\n")), ruleSyntax, "invalid JSON: the text ends inside a value" + cutOffHint}
}

func splitYAML(text []byte, at position, yield func(*document, *problem) bool) {
	// The reader loses a last line that fills its buffer exactly, unless the line is terminated.
	var terminator []byte
	if !bytes.HasSuffix(text, []byte("\n")) {
		terminator = []byte("\n")
	}
	reader := utilyaml.NewYAMLReader(bufio.NewReader(io.MultiReader(bytes.NewReader(text), bytes.NewReader(terminator))))
	for next := at; ; {
		piece, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			yield(&document{text: text, start: at}, separatorProblem(text, at))
			return
		}
		if !yield(&document{text: piece, start: next}, nil) {
			return
		}
		next = position{line: next.after(piece).line + 1, column: 1} // past the separator
	}
}

func separatorProblem(text []byte, at position) *problem {
	for line := range bytes.Lines(text) {
		rest, isSeparator := bytes.CutPrefix(line, []byte("---"))
		if rest = bytes.TrimSpace(rest); isSeparator && len(rest) > 0 && rest[0] != '#' {
			break
		}
		at = position{line: at.line + 1, column: 1}
	}
	return &problem{at, ruleSyntax, "only a comment may follow the document separator `---`; move the rest to the next line"}
}
