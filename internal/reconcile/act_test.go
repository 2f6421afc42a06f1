package reconcile

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The compiler does not check a type switch for completeness, and some actions are too rare for any
// scenario on real servers to need them.
func TestEveryActionHasACase(t *testing.T) {
	names := func(file, pattern string) (found []string) {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(source), -1) {
			found = append(found, match[1])
		}
		return found
	}
	actions := names("../topology/action.go", `func \((\w+)\) Kind\(\)`)
	require.NotEmpty(t, actions)
	assert.ElementsMatch(t, actions, names("act.go", `case topology\.(\w+):`))
}
