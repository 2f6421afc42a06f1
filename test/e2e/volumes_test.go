//go:build sandbox

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

// inBothModes runs a scenario on two shards and on a standalone.
func inBothModes(t *testing.T, prepare func(*harness.Fixture), replicas int32, scenario func(*harness.Fixture)) {
	for name, shards := range map[string]int32{"cluster": 2, "standalone": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := harness.New(t)
			prepare(f)
			f.Start(shards, replicas, func(spec *v1alpha1.ValkeyClusterSpec) { spec.Mode = v1alpha1.Mode(name) })
			scenario(f)
		})
	}
}

// survives demands that an accident, which returns the pods that it struck, loses nothing and leaves no claim over.
func survives(f *harness.Fixture, name string, accident func(*harness.Fixture) []corev1.Pod) {
	f.Step(name, func(t *testing.T, f *harness.Fixture) {
		f.WithoutLoss(func() { f.WaitConverged(f.Gone(accident(f)...), f.NoSpareClaims) })
		assert.Nil(t, f.Cluster().Status.LastDataLoss)
	})
}

func cutPower(f *harness.Fixture) []corev1.Pod { return f.CutPower() }

func beginRoll(f *harness.Fixture) {
	first := f.Pods()[0]
	f.SetVersion(harness.NewVersion)
	f.Eventually("an old pod to go", func() error {
		if pods := f.Pods(); pods[0].UID == first.UID && !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }) {
			return errors.New("none has")
		}
		return nil
	})
}

func beginSlotMove(f *harness.Fixture, shards int32) {
	f.Store(30_000)
	f.Edit(harness.Shards(shards))
	f.Eventually("slots to move", f.Event("SlotsMoving"))
}

func TestDataOutlivesEveryPod(t *testing.T) {
	t.Parallel()
	inBothModes(t, (*harness.Fixture).BeDurable, 1, func(f *harness.Fixture) {
		survives(f, "every server is killed", cutPower)
		survives(f, "every pod is deleted by force", func(f *harness.Fixture) []corev1.Pod {
			pods := f.Pods()
			require.NoError(f.T, f.Client.DeleteAllOf(f.T.Context(), &corev1.Pod{}, client.InNamespace(f.Namespace), client.GracePeriodSeconds(0)))
			return pods
		})
		survives(f, "in a roll", func(f *harness.Fixture) []corev1.Pod {
			beginRoll(f)
			return f.CutPower()
		})
		survives(f, "just after a handover", func(f *harness.Fixture) []corev1.Pod {
			shard := f.Layout()[0]
			f.DeletePod(shard.Primary)
			f.Eventually("another primary", func() error {
				for _, pod := range f.Pods() {
					if server, err := f.Ask(pod); err == nil && pod.UID != shard.Primary.UID && server.View.Myself().Owns(0) {
						return nil
					}
				}
				return errors.New("there is none")
			})
			return f.CutPower()
		})
		if !f.IsStandalone() {
			survives(f, "in a slot move", func(f *harness.Fixture) []corev1.Pod {
				beginSlotMove(f, 3)
				return f.CutPower()
			})
		}
		survives(f, "without replicas", func(f *harness.Fixture) []corev1.Pod {
			f.Edit(harness.Replicas(0))
			f.WaitConverged(f.NoSpareClaims)
			primary := f.Layout()[0].Primary
			f.Kill(primary)
			return []corev1.Pod{primary}
		})
	})
}

func TestVolumesWithTheOperatorDown(t *testing.T) {
	f := harness.New(t)
	f.BeDurable()
	f.Start(3, 1)
	lone := f.Sibling("lone")
	lone.Start(1, 1, harness.Standalone)
	ledgers := []*harness.Ledger{f.StartLedger(), lone.StartLedger()}
	converge := func() {
		for i, f := range []*harness.Fixture{f, lone} {
			f.WaitConverged(f.NoSpareClaims)
			ledgers[i].WaitFlowing()
			assert.Nil(t, f.Cluster().Status.LastDataLoss)
		}
	}

	// The record names the former primary, and the epochs overrule it.
	restart := f.StopOperator()
	heir := f.Layout()[0].Replicas[0]
	require.NoError(t, f.Do(heir, "CLUSTER", "FAILOVER").Err())
	f.Eventually("the failover", f.Serves(heir))
	ledgers[0].WaitFlowing()
	f.CutPower()
	lone.CutPower()
	restart()
	converge()

	// A backup tool brings back the claims and the clusters, and neither pods nor status.
	restart = f.StopOperator()
	for _, f := range []*harness.Fixture{f, lone} {
		f.CutPower()
		cluster := f.Cluster()
		claims, err := f.Claims()
		require.NoError(t, err)
		for _, claim := range claims {
			require.NoError(t, f.Patch(&claim, func() { claim.OwnerReferences = nil }))
		}
		_, err = f.Kubectl("delete", "--wait=false", "valkeycluster", f.Name)
		require.NoError(t, err)
		defer func() { assert.NotEqual(t, cluster.UID, f.Cluster().UID) }()
	}
	restart()
	for _, f := range []*harness.Fixture{f, lone} {
		f.Eventually("all but the claims to go", func() error {
			if left, err := f.Kubectl("get", "valkeyclusters,valkeynodes,pods,services,configmaps,secrets", "-l", "app.kubernetes.io/instance="+f.Name, "-o", "name"); err != nil || left != "" {
				return errors.Join(err, errors.New(left))
			}
			return nil
		})
	}
	f.Eventually("the cluster to be made again", func() error { return f.Client.Create(t.Context(), f.NewCluster(3, 1)) })
	f.Eventually("the standalone to be made again", func() error { return f.Client.Create(t.Context(), lone.NewCluster(1, 1, harness.Standalone)) })
	converge()

	// The two share an image, and each fixture expects the version that it has set.
	rollBoth := func() {
		f.SetVersion(harness.NewVersion)
		beginRoll(lone)
	}
	// Stopping the operator in the usual way would take longer than a move does.
	for _, begin := range []func(){rollBoth, func() { beginSlotMove(f, 4) }} {
		operator, process := f.Operator()
		begin()
		require.NoError(t, process.Signal(syscall.SIGSTOP))
		struck, loneStruck := f.CutPower(), lone.CutPower()
		f.KillOperatorProcess(operator, process)
		f.WaitConverged(f.Gone(struck...))
		lone.WaitConverged(lone.Gone(loneStruck...))
		converge()
	}
	for _, ledger := range ledgers {
		ledger.Verify()
	}
}

func TestADamagedVolumeNeverOverwritesABetterOne(t *testing.T) {
	t.Parallel()
	inBothModes(t, (*harness.Fixture).BeDurable, 1, func(f *harness.Fixture) {
		damage := func(name, cause string, change func(text []byte) []byte) {
			f.Step(name, func(t *testing.T, f *harness.Fixture) {
				f.Store(harness.DefaultKeys)
				path := f.LogFile(f.Layout()[0].Primary.Name)
				pods := f.CutPower(func() {
					text, err := os.ReadFile(path)
					require.NoError(t, err)
					require.NoError(t, os.WriteFile(path, change(text), 0o600))
				})
				f.WaitConverged(f.Gone(pods...), f.NoSpareClaims, f.Event("DataLost", cause))
				f.RequireStored()
				assert.True(t, f.Cluster().Status.LastDataLoss.Partial)
			})
		}
		damage("cut off", "are cut off", func(text []byte) []byte { return text[:len(text)/4-1] })
		f.Eventually("the incident to be over", func() error {
			if since := metav1.Now().Sub(f.Cluster().Status.LastDataLoss.Time.Time); since.Seconds() < 11 {
				return fmt.Errorf("it is %s old", since)
			}
			return nil
		})
		damage("unreadable", "did not come back", func(text []byte) []byte { return bytes.Replace(text, []byte("*3\r\n"), []byte("junk"), 1) })
	})
}

func TestStorageChangesByRolls(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(*harness.Fixture) {}, 0, func(f *harness.Fixture) {
		claimsAre := func(count int, size, class string) harness.Check {
			return func() error {
				claims, err := f.Claims()
				for _, claim := range claims {
					if claim.Spec.Resources.Requests.Storage().String() != size || *claim.Spec.StorageClassName != class || claim.Labels["team"] != "shop" {
						return fmt.Errorf("%s is %v with %v", claim.Name, claim.Spec, claim.Labels)
					}
				}
				if err == nil && len(claims) != count {
					err = fmt.Errorf("there are %d claims", len(claims))
				}
				return err
			}
		}
		members := len(f.Pods())
		f.Edit(func(spec *v1alpha1.ValkeyClusterSpec) {
			spec.VolumeClaims = &v1alpha1.ClaimMetadata{Labels: map[string]string{"team": "shop"}}
		})
		f.WithoutLoss(func() {
			for _, to := range [][2]string{{"64Mi", "local"}, {"128Mi", "other"}} {
				f.SetStorage(to[0], to[1])
				f.WaitConverged(claimsAre(members, to[0], to[1]))
			}
			pods := f.Pods()
			f.SetStorage("128Mi", "absent")
			f.WaitStalled("cannot start", "PersistentVolumeClaim")
			assert.Len(f.T, f.Pods(), members+1)
			f.SetStorage("128Mi", "other")
			f.WaitConverged(f.SamePods(pods), claimsAre(members, "128Mi", "other"))
			f.SetStorage("", "")
			f.WaitConverged(claimsAre(0, "", ""))
		})
	})
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	for _, sync := range []string{"everysec", "always"} {
		t.Run(sync, func(t *testing.T) {
			t.Parallel()
			small := func(f *harness.Fixture) {
				f.SetStorage("8Mi", "")
				f.SetSetting("appendfsync", sync)
			}
			inBothModes(t, small, 0, func(f *harness.Fixture) {
				ledger := f.StartLedger()
				// The first shard has this key's slot.
				primary, key := f.Layout()[0].Primary, "{b}filler"
				for i, size := 0, 100_000; size > 0 && i < 1000; i++ {
					if f.Do(primary, "SET", key, strings.Repeat("x", size)).Err() != nil {
						size /= 2
					}
				}
				f.Within(10*time.Second, "the cause", f.Condition(v1alpha1.ConditionStalled, metav1.ConditionTrue, "cannot write to its volume", "storage.size"))
				f.SetStorage("64Mi", "")
				f.WaitConverged(f.NoSpareClaims)
				ledger.Verify()
			})
		})
	}
}

func TestALastCopyOnALostNode(t *testing.T) {
	f := harness.New(t)
	f.BeDurable()
	host := f.NodesWithoutOperator()[0]
	f.Start(1, 0, harness.Standalone, harness.NodeSelector(map[string]string{corev1.LabelHostname: host}))
	f.WithoutLoss(func() {
		uncordon := f.Cordon(host)
		pods := f.CutPower()
		f.WaitStalled(fmt.Sprintf("the claim %q may hold the last copy", pods[0].Name), "delete the claim to give up")
		uncordon()
		f.WaitConverged(f.Gone(pods...))
	})

	f.Cordon(host)
	pods := f.CutPower()
	f.WaitStalled("may hold the last copy")
	f.Edit(harness.NodeSelector(nil))
	f.DeleteObject(&corev1.PersistentVolumeClaim{ObjectMeta: f.Meta(pods[0].Name)})
	f.Eventually("the loss to be told", f.Event("DataLost", "every copy is gone"))
}
