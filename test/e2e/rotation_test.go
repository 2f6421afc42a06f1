//go:build sandbox

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

// systemUsers returns how to log in with the passwords of one of the operator's Secrets.
func systemUsers(f *harness.Fixture, name string) []harness.Access {
	var secret corev1.Secret
	require.NoError(f.T, f.Get(name, &secret))
	return []harness.Access{
		{Username: "_momento_operator", Password: string(secret.Data["operator-password"])},
		{Username: "_momento_repl", Password: string(secret.Data["repl-password"])},
	}
}

func askForRotation(f *harness.Fixture, value string) {
	cluster := &v1alpha1.ValkeyCluster{ObjectMeta: f.Meta(f.Name)}
	require.NoError(f.T, f.Patch(cluster, func() { metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.AnnotationRotatePasswords, value) }))
}

func rotated(f *harness.Fixture, value string) harness.Check {
	return f.Status(func(status *v1alpha1.ValkeyClusterStatus) error {
		if status.SystemPasswords == nil || status.SystemPasswords.Rotation != value {
			return fmt.Errorf("status.systemPasswords is %+v", status.SystemPasswords)
		}
		return nil
	})
}

func TestSystemPasswordsRotate(t *testing.T) {
	f := harness.New(t)
	lone := f.Sibling("lone")
	lone.Create(1, 1, harness.Standalone)
	f.Start(2, 1)
	lone.WaitConverged()
	lone.Store(harness.DefaultKeys)
	secretName := f.Name + "-operator-auth-rotated"
	pods, syncs, lonePods, loneSyncs := f.Pods(), fullSyncs(f), lone.Pods(), fullSyncs(lone)
	ledger, loneLedger := f.StartLedger(), lone.StartLedger()
	old := systemUsers(f, f.Name+"-operator-auth")
	intruder := f.Dial(harness.Address(pods[0]), old[1])
	defer intruder.Close()
	require.NoError(t, intruder.Ping(t.Context()).Err())

	askForRotation(lone, "once")
	pod, process := f.Operator()
	askForRotation(f, "once")
	for _, stage := range []string{"add", "switch", "drop"} {
		// A stage lasts for a few passes only.
		for deadline := time.Now().Add(harness.Patience); ; time.Sleep(2 * time.Millisecond) {
			var secret corev1.Secret
			if f.Get(secretName, &secret) == nil && secret.Annotations[v1alpha1.ReservedPrefix+"stage"] == stage {
				break
			}
			require.True(t, time.Now().Before(deadline), "waited for the stage %s", stage)
		}
		pod, process = f.ReplaceOperator(pod, process)
	}
	f.WaitConverged(rotated(f, "once"), f.Event("PasswordsRotated", secretName))
	lone.WaitConverged(rotated(lone, "once"))
	assert.Error(t, intruder.Ping(t.Context()).Err(), "a connection that was opened with an old password")
	second := systemUsers(f, secretName)

	began := time.Now()
	askForRotation(f, "twice")
	f.WaitConverged(rotated(f, "twice"))
	t.Logf("an undisturbed rotation took %s", time.Since(began))
	current := systemUsers(f, secretName)
	for user := range current {
		assert.NoError(t, harness.All(everyNodeAnswers(f, old[user], "WRONGPASS", "PING"), everyNodeAnswers(f, second[user], "WRONGPASS", "PING"),
			everyNodeAnswers(f, current[user], "PONG", "PING"))())
	}
	assert.NoError(t, harness.All(f.SamePods(pods), lone.SamePods(lonePods))())
	assert.Equal(t, [][]string{syncs, loneSyncs}, [][]string{fullSyncs(f), fullSyncs(lone)})

	f.Step("new pods join, and slots move", func(_ *testing.T, f *harness.Fixture) {
		f.Edit(harness.Shards(3))
		replacePrimary((*harness.Fixture).DeletePod)(lone.For(f.T))
		f.WaitConverged()
	})
	ledger.Verify()
	loneLedger.Verify()
	requireUnshown(f, current[0].Password, current[1].Password, second[1].Password, old[1].Password)
}
