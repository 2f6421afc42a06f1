package check

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

func sample(t testing.TB) string {
	text, err := os.ReadFile("testdata/commit.yaml")
	require.NoError(t, err)
	return string(text)
}

func utf16(t testing.TB, order unicode.Endianness, mark unicode.BOMPolicy, text string) string {
	encoded, err := unicode.UTF16(order, mark).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

// encodings keep every line where it is.
func encodings(t testing.TB, text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string]string{
		"CRLF":              crlf,
		"BOM":               "\ufeff" + text,
		"UTF-16LE and CRLF": utf16(t, unicode.LittleEndian, unicode.UseBOM, crlf),
		"UTF-16BE":          utf16(t, unicode.BigEndian, unicode.UseBOM, text),
		"comments":          strings.ReplaceAll(text, "\n", " # a: [comment\n"),
		"no last newline":   strings.TrimSuffix(text, "\n"),
		"anchors":           strings.Replace(text, "tag: 9.0.3\n  version: 9.0.3", "tag: &v 9.0.3\n  version: *v", 1),
		"merge, overridden": strings.Replace(text, "    cpu: 0.5\n", "    <<: {cpu: 0.5, memory: wrong}\n", 1),
	}
}

func layouts(t testing.TB, text string) map[string]string {
	var objects []string
	for document := range strings.SplitSeq(text, "---\n") {
		object, err := yaml.YAMLToJSON([]byte(document))
		require.NoError(t, err)
		objects = append(objects, string(object))
	}
	list := `{"apiVersion": "v1", "kind": "List", "items": [` + strings.Join(objects, ",") + "]}"
	var indented bytes.Buffer
	require.NoError(t, json.Indent(&indented, []byte(list), "", "\t"))
	yamlList, err := yaml.JSONToYAML([]byte(list))
	require.NoError(t, err)
	return map[string]string{
		"empty documents":        "---\n" + strings.ReplaceAll(text, "---\n", "---\n---\n# nothing\n---\nnull\n---\n") + "---\n",
		"document ends":          strings.ReplaceAll(text, "---\n", "...\n# over\n---\n") + "...\n",
		"JSON stream":            strings.Join(objects, "\n"),
		"JSON between dashes":    strings.Join(objects, "\n---\n"),
		"JSON List, with tabs":   indented.String(),
		"YAML List":              string(yamlList),
		"List in a List":         `{"apiVersion": "v1", "kind": "List", "items": [` + list + "]}",
		"YAML that starts as {,": strings.Replace(list, `"apiVersion"`, "apiVersion", 1),
	}
}

func TestVariantsGiveTheSameResult(t *testing.T) {
	want := runText(t, sample(t))
	require.Subset(t, outline(want), []string{
		"<stdin>:22:5 error setting-value spec.valkey[timeout]",
		"<stdin>:40:5 error reserved-prefix spec.podAnnotations[valkey.gomomento.com/role]",
	})
	require.Equal(t, []int{3, 1, 2}, []int{want.Checked, want.Skipped, want.Count(Error)})

	for name, text := range encodings(t, sample(t)) {
		require.NotEqual(t, sample(t), text, name)
		assert.Equal(t, want, runText(t, text), name)
	}
	unplaced := func(report Report) []string {
		lines := []string{report.summary()}
		for _, finding := range report.Findings {
			lines = append(lines, finding.statement())
		}
		return lines
	}
	for name, text := range layouts(t, sample(t)) {
		assert.ElementsMatch(t, unplaced(want), unplaced(runText(t, text)), name)
	}
}

func TestTypedListGivesItsItemsTheirType(t *testing.T) {
	report := runText(t, header+"kind: ValkeyRoleList\nitems:\n- {metadata: {name: r}, spec: {}}\n")
	assert.Equal(t, Report{Checked: 1}, report)
}

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return text
}

func TestUnreadableText(t *testing.T) {
	const before = soundMenu + "---\n" // 12 lines
	for name, c := range map[string]struct{ text, at, says string }{
		"tab":                  {before + strings.Replace(soundCluster, "  shards", "\tshards", 1), "19:1", "a tab may not indent"},
		"duplicate key":        {before + soundCluster + "  shards: 4\n", "21:3", `duplicate key "shards", first set on line 19`},
		"forgotten separator":  {soundCluster + soundCluster, "9:1", "put a line of `---` between two objects"},
		"duplicate JSON key":   {"{\"apiVersion\": \"valkey.gomomento.com/v1alpha1\",\n \"spec\": {}, \"spec\": {}}", "2:14", "duplicate key"},
		"cut in quotes":        {before + soundCluster + `  podLabels: {a: "b`, "21:3", "cut off"},
		"cut in a list":        {before + soundCluster + "  placement: {zones: [a, b", "21:3", "cut off"},
		"cut in a key":         {before + soundCluster + "  podLab", "21:3", "cut off"},
		"cut JSON":             {"{\n  \"kind\": \"List\",\n  \"items\": [\n", "3:13", "cut off"},
		"JSON lacks a comma":   {"{}\n{}\n{\n  \"a\": 1\n  \"b\": 2}", "5:3", "invalid JSON"},
		"indentation":          {before + strings.Replace(soundCluster, "  shards", " shards", 1), "19:2", "did not find expected key"},
		"no-break space":       {before + strings.Replace(soundCluster, "shards: ", "shards:\u00a0", 1), "19:10", "U+00A0"},
		"code fence":           {"```yaml\n" + soundCluster + "```\n", "1:1", "Markdown"},
		"comment before JSON":  {"// note\n{\n  \"a\": 1\n}", "1:1", "starts a comment neither"},
		"unquoted star":        {before + soundCluster + "  podLabels:\n    a: *all\n", "22:8", "in quotes"},
		"UTF-16 without mark":  {utf16(t, unicode.LittleEndian, unicode.IgnoreBOM, soundCluster), "1:2", "byte order mark"},
		"text after separator": {before + soundCluster + "--- {}\n", "21:1", "only a comment"},
		"text after the end":   {soundCluster + "...\n\n" + soundCluster, "11:1", "kubectl would ignore"},
		"CR alone":             {"a: b\r---\rc: d\r", "1:10", "kubectl would ignore"},
		"CR and comments":      {"a: b\r---\r# one\r# two\rc: d\r", "1:22", "kubectl would ignore"},
		"comments at the end":  {soundCluster + "... # one\n# two\n" + soundCluster, "11:1", "kubectl would ignore"},
		"bare list":            {`[{"apiVersion": "valkey.gomomento.com/v1alpha1", "kind": "ValkeyRole", "spec": {}}]`, "1:1", "kind: List"},
		"template":             {strings.Replace(soundCluster, "cache", "{{ .Release.Name }}", 1), "4:9", "render it"},
		"nested aliases":       {aliasBomb(), "6:15", "aliases may not expand"},
		"alias in its anchor":  {"a: &a [*a]\n", "1:8", "aliases may not expand"},
		"one string repeated":  {"a: &a " + strings.Repeat("x", 1<<16) + "\nb:\n" + strings.Repeat("- *a\n", 1000), "59:3", "aliases may not expand"},
	} {
		t.Run(name, func(t *testing.T) {
			report := runText(t, c.text)
			require.Len(t, report.Findings, 1)
			assert.Contains(t, report.Findings[0].String(), stdinName+":"+c.at+": unreadable: ")
			assert.Contains(t, report.Findings[0].Message, c.says)
			assert.Equal(t, ExitUnreadable, report.ExitCode(false))
		})
	}
}

// Many cuts leave sound YAML. Once the API's group has begun, none may pass for a clean file.
func TestNoCutPassesUnnoticed(t *testing.T) {
	for length := len("apiVersion: val"); length < len(soundCluster)-len("1\n"); length++ {
		report := runText(t, soundCluster[:length])
		require.NotEqual(t, ExitClean, report.ExitCode(false), soundCluster[:length])
		require.Positive(t, report.Findings[0].Line)
	}
}

func TestLargeInputIsRefusedUnread(t *testing.T) {
	inFolder(t, map[string]string{"large.yaml": ""})
	require.NoError(t, os.Truncate("large.yaml", maxFileBytes+1))
	assert.Equal(t, "[large.yaml: unreadable: may not be larger than 64 MiB; split it, or leave it out [file]]",
		fmt.Sprint(run(t, Options{Paths: []string{"."}}).Findings))

	report := run(t, Options{Paths: []string{stdinPath}, Stdin: endless{}})
	assert.Equal(t, []string{"<stdin> unreadable file"}, outline(report))
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestOtherFilesHideNothing(t *testing.T) {
	template := "{{- if .Values.on }}\n" + strings.Replace(soundCluster, "cache", "{{ .Release.Name }}", 1) + "{{- end }}\n"
	inFolder(t, map[string]string{
		"chart/Chart.yaml":                  "apiVersion: v2\nname: shop\n",
		"chart/values.yaml":                 "a: 1\na: 2\n",
		"chart/templates/sub/cluster.yaml":  template,
		"chart/templates/quoted.yaml":       strings.Replace(soundCluster, "cache", `"{{ .Release.Name }}"`, 1),
		"ansible/play.yml":                  "- hosts: all\n  vars: {{ x }}\n",
		"tsconfig.json":                     "{ // comment\n \"a\": [}",
		"other-operator.yaml":               "{apiVersion: valkey.io/v1alpha1, kind: ValkeyCluster}",
		"README.md":                         header,
		".git/x.yaml":                       header,
		"loose-template.yaml":               template,
		"templates/menu.yml":                soundMenu,
		"teams/a/broken-with-injector.yaml": soundCluster + "  podAnnotations:\n    a: '{{ with secret }}'\n\tb: c\n",
		"teams/b/cluster.yaml":              "x: [\n---\n" + soundCluster + "  podLabels: {valkey.gomomento.com/a: b}\n",
	})
	report := run(t, Options{Paths: []string{".", "teams/b/cluster.yaml"}})
	assert.Equal(t, []string{
		"loose-template.yaml:1:1 warning template",
		"teams/a/broken-with-injector.yaml:11:1 unreadable syntax",
		"teams/b/cluster.yaml:1:1 unreadable syntax",
		"teams/b/cluster.yaml:11:15 error reserved-prefix spec.podLabels[valkey.gomomento.com/a]",
	}, outline(report))
	assert.Equal(t, []int{3, 7}, []int{report.Checked, report.Skipped})
}
