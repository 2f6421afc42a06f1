// Package docs tests the README, the manual and the examples.
package docs

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/valkeyoperator/valkey-operator/internal/testbed"
)

// glob returns the matching paths, relative to the repository's top folder.
func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := fs.Glob(os.DirFS(testbed.Root()), pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths, pattern)
	return paths
}

func pages(t *testing.T) []string {
	t.Helper()
	return append(glob(t, "docs/*.md"), "README.md", "CONTRIBUTING.md")
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testbed.Root(), path))
	require.NoError(t, err)
	return string(text)
}

var (
	fencePattern   = regexp.MustCompile("(?ms)^```(\\w*)[^\n]*\n(.*?)^```$")
	linkPattern    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingPattern = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor    = regexp.MustCompile(`[^\p{L}\p{N}_ -]`)
)

func prose(t *testing.T, page string) string {
	t.Helper()
	return fencePattern.ReplaceAllString(read(t, page), "")
}

// anchors returns the fragments that GitHub gives a page's headings.
func anchors(t *testing.T, page string) []string {
	t.Helper()
	var all []string
	for _, heading := range headingPattern.FindAllStringSubmatch(prose(t, page), -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return all
}

func exists(t *testing.T, page, path string) bool {
	t.Helper()
	_, err := os.Stat(filepath.Join(testbed.Root(), path))
	return assert.NoError(t, err, "named in %s", page)
}

func TestLinksResolve(t *testing.T) {
	for _, page := range pages(t) {
		for _, link := range linkPattern.FindAllStringSubmatch(prose(t, page), -1) {
			if strings.HasPrefix(link[1], "https://") {
				continue
			}
			path, anchor, _ := strings.Cut(link[1], "#")
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if exists(t, page, target) && anchor != "" {
				assert.Contains(t, anchors(t, target), anchor, "%s links to %s", page, link[1])
			}
		}
	}
}

func TestREADMEListsEveryPage(t *testing.T) {
	readme := read(t, "README.md")
	for _, page := range glob(t, "docs/*.md") {
		assert.True(t, strings.Contains(readme, "]("+page+") |"), "%s is not in the README's table", page)
	}
}

func TestNamedFilesAndMakeTargetsExist(t *testing.T) {
	pathPattern := regexp.MustCompile("[ `]((?:api|cmd|deploy|hack|internal|test)/[\\w./-]*[\\w/])[ `\n]")
	targetPattern := regexp.MustCompile("(?m)(?:^|`)make ([a-z][a-z0-9-]*)")
	makefile := read(t, "Makefile")
	for _, page := range pages(t) {
		text := read(t, page)
		for _, path := range pathPattern.FindAllStringSubmatch(text, -1) {
			exists(t, page, path[1])
		}
		for _, target := range targetPattern.FindAllStringSubmatch(text, -1) {
			assert.True(t, strings.Contains(makefile, "\n"+target[1]+":"), "%s names make %s", page, target[1])
		}
	}
}

func TestClientSnippetsAreWhatTheSuiteRuns(t *testing.T) {
	const page = "docs/connecting.md"
	suite := read(t, "test/clients/libraries.go") + read(t, "test/clients/suite.py") + read(t, "test/clients/suite.js")
	var snippets []string
	for _, fence := range fencePattern.FindAllStringSubmatch(read(t, page), -1) {
		if slices.Contains([]string{"go", "python", "js"}, fence[1]) {
			snippets = append(snippets, strings.Split(fence[2], "\n")...)
		}
	}
	for _, rest := range strings.Split(read(t, page), "| Library | Setting |")[1:] {
		table, _, _ := strings.Cut(rest, "\n\n")
		for _, code := range regexp.MustCompile("`(.+?)`").FindAllStringSubmatch(table, -1) {
			snippets = append(snippets, code[1])
		}
	}
	require.Greater(t, len(snippets), 20)
	for _, line := range snippets {
		assert.True(t, strings.Contains(suite, strings.TrimSpace(line)), "the suite does not run %q", line)
	}
}

func TestTheManualStaysShort(t *testing.T) {
	const limit, generated = 22_000, "docs/api.md"
	words := 0
	for _, page := range append(glob(t, "docs/*.md"), "README.md") {
		if page != generated {
			words += len(strings.Fields(read(t, page)))
		}
	}
	assert.LessOrEqual(t, words, limit, "cut as much as you add")
}
