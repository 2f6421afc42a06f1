//go:build sandbox

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

func TestSettingsChangeLive(t *testing.T) {
	f := harness.New(t)
	setMemory := func(f *harness.Fixture, limit, maxmemory string) {
		f.EditConfig(func(config *v1alpha1.ValkeyConfigSpec) {
			memory := v1alpha1.NewScalar(limit)
			config.Resources = &v1alpha1.Resources{Memory: &memory}
			config.Valkey["maxmemory"] = v1alpha1.NewScalar(maxmemory)
		})
	}
	remove := func(f *harness.Fixture, name string) {
		f.EditConfig(func(config *v1alpha1.ValkeyConfigSpec) { delete(config.Valkey, name) })
	}
	setMemory(f, "128Mi", "64mb")
	f.SetSetting("maxmemory-policy", "volatile-lru")
	f.Start(1, 1)
	pods := f.Pods()

	f.Step("a change replaces no pod and spares a manual one", func(t *testing.T, f *harness.Fixture) {
		for _, pod := range pods {
			require.NoError(t, f.Do(pod, "CONFIG", "SET", "maxmemory-policy", "allkeys-lfu").Err())
		}
		began := time.Now()
		f.SetSetting("timeout", "777")
		f.Within(inForceWithin, "the setting", f.SettingIs("timeout", "777"))
		t.Logf("in force after %s", time.Since(began))
		f.WaitConverged()
		assert.NoError(t, harness.All(f.SamePods(pods), f.SettingIs("maxmemory-policy", "allkeys-lfu"))())
	})

	f.Step("a removed key returns to its default", func(t *testing.T, f *harness.Fixture) {
		remove(f, "timeout")
		remove(f, "maxmemory-policy")
		f.Within(inForceWithin, "the defaults", harness.All(f.SettingIs("timeout", "0"), f.SettingIs("maxmemory-policy", "noeviction")))
		assert.NoError(t, f.SamePods(pods)())
	})

	f.Step("a paused cluster is left alone", func(_ *testing.T, f *harness.Fixture) {
		setPaused(f, true)
		f.SetSetting("timeout", "888")
		f.Consistently(time.Second, "the old value", f.SettingIs("timeout", "0"))
		setPaused(f, false)
		f.WaitConverged(f.SettingIs("timeout", "888"))
	})

	f.Step("a refused value reaches status and harms nothing", func(t *testing.T, f *harness.Fixture) {
		shard := f.Layout()[0]
		f.SetSetting("maxclients", "2000000")
		f.WaitStalled("maxclients", "not able to handle the specified number of clients")
		stats, err := f.Do(shard.Replicas[0], "INFO", "commandstats").Text()
		require.NoError(t, err)
		assert.Regexp(t, `cmdstat_config\|set:.*failed_calls=1\r`, stats, "the replica was asked once")
		stats, err = f.Do(shard.Primary, "INFO", "commandstats").Text()
		require.NoError(t, err)
		assert.Regexp(t, `cmdstat_config\|set:.*failed_calls=0\r`, stats, "the primary was never asked")

		f.Kill(shard.Replicas[0])
		f.WaitSettled(f.Gone(shard.Replicas[0]))
		require.NoError(t, harness.All(f.SettingIs("maxclients", "10000"), f.SettingIs("timeout", "888"))())
		remove(f, "maxclients")
		f.WaitConverged()
		f.RequireStored()
	})

	f.Step("a larger maxmemory never reaches an old pod", func(t *testing.T, f *harness.Fixture) {
		old := f.Pods()
		stop := f.Watch("old pods keep the old maxmemory", func() error {
			for _, pod := range old {
				// A pod that has been retired no longer answers.
				if reply, err := askIfPresent(f, pod, "CONFIG", "GET", "maxmemory"); err == nil && reply[1] != "67108864" {
					return fmt.Errorf("%s has maxmemory %s", pod.Name, reply[1])
				}
			}
			return nil
		})
		setMemory(f, "256Mi", "160mb")
		f.WaitConverged(f.Gone(old...))
		stop()
		assert.NoError(t, f.SettingIs("maxmemory", "167772160")())
	})

	f.Step("a restart-only setting rolls", func(t *testing.T, f *harness.Fixture) {
		f.Roll(func() { f.SetSetting("tcp-backlog", "300") })
		assert.NoError(t, harness.All(f.SettingIs("tcp-backlog", "300"), f.SettingIs("timeout", "888"))())
		f.RequireStored()
	})
}

// askIfPresent does not take the answer of a later pod that has inherited the address.
func askIfPresent(f *harness.Fixture, pod corev1.Pod, command ...any) ([]string, error) {
	reply, err := f.Do(pod, command...).StringSlice()
	if !harness.Includes(f.Pods(), pod) {
		return nil, fmt.Errorf("pod %s is gone", pod.Name)
	}
	return reply, err
}
