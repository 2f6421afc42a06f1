//go:build sandbox

package bench

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const mebibyte = 1 << 20

// processorTime returns the user and system time that a process has used.
func processorTime(t *testing.T, process *os.Process) time.Duration {
	t.Helper()
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process.Pid))
	require.NoError(t, err)
	// After the name come the state and ten more fields, then utime and stime in ticks of 10 ms.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	var user, system time.Duration
	_, err = fmt.Sscan(fields[11]+" "+fields[12], &user, &system)
	require.NoError(t, err)
	return (user + system) * 10 * time.Millisecond
}

// anonymousMemory returns a process's resident bytes that no file backs.
func anonymousMemory(t *testing.T, process *os.Process) int64 {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	require.NoError(t, err)
	_, value, _ := strings.Cut(string(status), "RssAnon:")
	var kibibytes int64
	_, err = fmt.Sscan(value, &kibibytes)
	require.NoError(t, err)
	return kibibytes << 10
}
