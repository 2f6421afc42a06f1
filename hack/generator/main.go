// Command generator does the two conversions that hack/generate has no tool for. Each filters stdin to stdout.
//
//	generator list       a YAML stream to a JSON List
//	generator reference  a JSON List of CRDs to the Markdown API reference
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"k8s.io/apimachinery/pkg/util/yaml"
)

func main() {
	filters := map[string]func(io.Reader, io.Writer) error{"list": writeList, "reference": writeReference}
	if len(os.Args) != 2 || filters[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: generator list|reference <INPUT >OUTPUT")
		os.Exit(2)
	}
	if err := filters[os.Args[1]](os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "generator:", err)
		os.Exit(1)
	}
}

func writeList(in io.Reader, out io.Writer) error {
	list := struct {
		APIVersion string            `json:"apiVersion"`
		Kind       string            `json:"kind"`
		Items      []json.RawMessage `json:"items"`
	}{APIVersion: "v1", Kind: "List"}

	for decoder := yaml.NewYAMLToJSONDecoder(in); ; {
		var item json.RawMessage
		if err := decoder.Decode(&item); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if len(item) > 0 {
			list.Items = append(list.Items, item)
		}
	}
	if len(list.Items) == 0 {
		return errors.New("the input holds no object")
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(list)
}
