package admission_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/valkeyoperator/valkey-operator/internal/testbed"
)

// pre-commit clones the repository and installs from the clone, so the hook may need no ignored file to build and
// no file of the clone to run.
func TestPreCommitHookInstallsFromAClone(t *testing.T) {
	dir := t.TempDir()
	origin, clone, bin := filepath.Join(dir, "origin"), filepath.Join(dir, "clone"), filepath.Join(dir, "bin")
	git := testbed.Tool(t, "git")
	run := func(in, program string, args ...string) {
		command := exec.CommandContext(t.Context(), program, args...)
		command.Dir = in
		// A GIT_DIR or GIT_INDEX_FILE from a surrounding hook would lead git to the real repository.
		for _, variable := range os.Environ() {
			if !strings.HasPrefix(variable, "GIT_") {
				command.Env = append(command.Env, variable)
			}
		}
		command.Env = append(command.Env, "GOBIN="+bin, "GOPROXY=off", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s %s: %s", program, args, output)
	}
	run(dir, git, "init", "--bare", origin)
	run(testbed.Root(), git, "--git-dir", origin, "--work-tree", ".", "add", "--all")
	run(testbed.Root(), git, "--git-dir", origin, "--work-tree", ".", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message", "The working tree")
	run(dir, git, "clone", "file://"+origin, clone)
	run(clone, "go", "install", "./cmd/webhook")

	text, err := os.ReadFile(filepath.Join(clone, ".pre-commit-hooks.yaml"))
	require.NoError(t, err)
	var hooks []struct {
		Language, Entry string
		Args            []string
	}
	require.NoError(t, yaml.Unmarshal(text, &hooks))
	require.Len(t, hooks, 1)
	require.Equal(t, "golang", hooks[0].Language)
	entry := append(strings.Fields(hooks[0].Entry), hooks[0].Args...)
	require.NoError(t, os.RemoveAll(clone))

	for _, c := range []struct {
		manifest, prints string
		code             int
	}{
		{clusterYAML("cache"), "1 object checked", 0},
		{strings.Replace(clusterYAML("cache"), "shards: 3", "shards: 0", 1), "manifests.yaml:8:3: error: ", 1},
	} {
		command := exec.CommandContext(t.Context(), filepath.Join(bin, entry[0]), entry[1:]...)
		command.Dir = filepath.Dir(writeFile(t, c.manifest))
		output, err := command.CombinedOutput()
		assert.Equal(t, c.code, command.ProcessState.ExitCode(), err)
		assert.Contains(t, string(output), c.prints)
	}
}
