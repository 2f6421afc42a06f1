package engine

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
)

var (
	settingSpellings = sync.OnceValue(func() []string {
		return union(Version{}, func(r release) []string { return slices.Collect(maps.Keys(r.settings)) })
	})
	commandNames = sync.OnceValue(func() []string { return Commands(Version{}) })
)

// NearestSetting returns the setting that a misspelt name most likely means.
func NearestSetting(name string) (string, bool) {
	return nearest(strings.ReplaceAll(name, "_", "-"), settingSpellings())
}

// NearestCommand returns the command that a misspelt name most likely means.
func NearestCommand(name string) (string, bool) {
	return nearest(name, commandNames())
}

// NearestSubcommand returns the subcommand that a misspelt name most likely means.
func NearestSubcommand(command, subcommand string) (string, bool) {
	return nearest(subcommand, Subcommands(command, Version{}))
}

// NearestCategory returns the category that a misspelt name most likely means.
func NearestCategory(name string) (string, bool) {
	return nearest(name, Categories(Version{}))
}

// nearest returns the candidate that is fewest edits away, unless even that one is a different word.
func nearest(name string, candidates []string) (string, bool) {
	name = strings.ToLower(name)
	limit := min(max(2, len(name)/4), len(name)/2)
	best, bestEdits, bestLikeness := "", limit+1, 0
	for _, candidate := range candidates {
		// The lengths bound the distance from below, which also keeps a huge name cheap.
		if gap := len(name) - len(candidate); max(gap, -gap) > limit {
			continue
		}
		edits := levenshtein.ComputeDistance(name, candidate)
		if edits > limit {
			continue
		}
		if len(name) == len(candidate) && edits == 2 && sortedBytes(name) == sortedBytes(candidate) {
			edits = 1 // two swapped letters are one slip
		}
		if likeness := sharedPrefix(name, candidate); edits < bestEdits || edits == bestEdits && likeness > bestLikeness {
			best, bestEdits, bestLikeness = candidate, edits, likeness
		}
	}
	return best, best != ""
}

func sortedBytes(text string) string {
	return string(slices.Sorted(slices.Values([]byte(text))))
}

func sharedPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
