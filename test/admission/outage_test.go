package admission_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/test/admission/rig"
)

// stopWebhook leaves the webhook down until the test ends.
func stopWebhook(t *testing.T) {
	stand.Webhook.Kill()
	t.Cleanup(func() {
		stand.Webhook.Kill()
		require.NoError(t, stand.Webhook.Start(context.Background()))
	})
}

// freshConnections makes each request pay for a handshake, and so meet the current certificate and listener.
func freshConnections() *http.Client {
	return &http.Client{Transport: &http.Transport{TLSClientConfig: stand.Webhook.TLSConfig(), DisableKeepAlives: true}}
}

func soundReview(t *testing.T) []byte {
	review, err := rig.Review(nil, newCluster(t, "sound", ""))
	require.NoError(t, err)
	return review
}

func TestWithTheWebhookDown(t *testing.T) {
	ctx, user := t.Context(), stand.Client
	cluster := newCluster(t, "down", "")
	cluster.SetFinalizers([]string{"valkey.gomomento.com/cleanup"})
	store(t, cluster)
	protected := store(t, newCluster(t, "down-protected", "  deletionProtection: true\n"))
	role := store(t, parse(t, wholeCommit, "down")[2])
	node := parse(t, `{"apiVersion": "valkey.gomomento.com/v1alpha1", "kind": "ValkeyNode", "metadata": {"name": "down-1", "namespace": "default"},
		"spec": {"clusterName": "down", "image": "valkey/valkey:9.0.3", "shardIndex": 0}}`)[0]
	stopWebhook(t)

	for name, err := range map[string]error{
		"a new cluster":       user.Create(ctx, newCluster(t, "down-new", "")),
		"a user's node":       user.Create(ctx, node.DeepCopy()),
		"a changed spec":      user.Patch(ctx, cluster, mergePatch(`{"spec":{"shards":4}}`)),
		"a broken schema":     user.Patch(ctx, cluster, mergePatch(`{"spec":{"shards":0}}`)),
		"a scale":             user.SubResource("scale").Patch(ctx, cluster.DeepCopy(), mergePatch(`{"spec":{"replicas":4}}`)),
		"an allow annotation": user.Patch(ctx, role, mergePatch(`{"metadata":{"annotations":{"valkey.gomomento.com/allow-commands":"x"}}}`)),
		"lifting protection":  user.Patch(ctx, protected, mergePatch(`{"spec":{"deletionProtection":false}}`)),
		"a protected delete":  user.Delete(ctx, protected),
	} {
		assert.ErrorContains(t, err, "failed calling webhook", name)
		assert.EqualValues(t, http.StatusInternalServerError, rig.Status(err).Code, "%s: force acts on 409 and 422", name)
	}

	assert.NoError(t, operator.Create(ctx, node), "the operator replaces a node")
	assert.NoError(t, operator.Patch(ctx, node, mergePatch(`{"spec":{"lifecycle":"Leaving"}}`)), "the operator retires a node")
	assert.NoError(t, operator.Status().Patch(ctx, cluster, mergePatch(`{"status":{"state":"Active"}}`)), "the operator reports")
	assert.NoError(t, user.Delete(ctx, node), "the garbage collector deletes a node")
	_, err := flux().Apply(ctx, newCluster(t, "down", ""), forced())
	assert.NoError(t, err, "Flux applies an unchanged spec")
	assert.NoError(t, user.Patch(ctx, cluster, mergePatch(`{"metadata":{"labels":{"team":"a"}}}`)), "a label changes")
	assert.NoError(t, user.Delete(ctx, role), "a menu item is deleted")
	assert.NoError(t, user.Delete(ctx, cluster), "an unprotected cluster is deleted")
	assert.NoError(t, user.Patch(ctx, cluster, mergePatch(`{"metadata":{"finalizers":null}}`)), "a finalizer comes off")
	assert.EqualValues(t, http.StatusNotFound, rig.Status(user.Get(ctx, client.ObjectKeyFromObject(cluster), cluster)).Code)
}

func TestProtectionEndsWithTheNamespace(t *testing.T) {
	namespace := store(t, parse(t, `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"generateName": "going-"}}`)[0])
	cluster := newCluster(t, "protected", "  deletionProtection: true\n")
	cluster.SetNamespace(namespace.GetName())
	store(t, cluster)
	require.EqualValues(t, http.StatusForbidden, rig.Status(stand.Client.Delete(t.Context(), cluster)).Code)

	require.NoError(t, stand.Client.Delete(t.Context(), namespace))
	// The namespace's controller deletes whole collections, and tries again as this does.
	require.NoError(t, rig.Until(t.Context(), func() error {
		return stand.Client.DeleteAllOf(t.Context(), cluster.DeepCopy(), client.InNamespace(namespace.GetName()))
	}))
}

func TestRenewalDropsNoRequest(t *testing.T) {
	review, via := soundReview(t), freshConnections()
	asking, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	failure := make(chan error, 1)
	go func() {
		var err error
		for err == nil && asking.Err() == nil {
			_, err = stand.Webhook.Ask(via, "/validate", review)
		}
		failure <- err
	}()

	for range 3 {
		serial, err := stand.Webhook.Renew()
		require.NoError(t, err)
		require.NoError(t, rig.Until(t.Context(), func() error {
			connection, err := tls.Dial("tcp", strings.TrimPrefix(stand.Webhook.URL, "https://"), stand.Webhook.TLSConfig())
			require.NoError(t, err)
			if served := connection.ConnectionState().PeerCertificates[0].SerialNumber; served.Cmp(serial) != 0 {
				err = fmt.Errorf("still serves %v", served)
			}
			return errors.Join(err, connection.Close())
		}))
	}
	stop()
	require.NoError(t, <-failure)
}

func TestAnswersForTheDelayAfterSIGTERM(t *testing.T) {
	const delay = 1500 * time.Millisecond
	stopWebhook(t)
	require.NoError(t, stand.Webhook.Start(t.Context(), "--shutdown-delay="+delay.String()))
	review, via := soundReview(t), freshConnections()

	signalled := time.Now()
	require.NoError(t, stand.Webhook.Terminate())
	sawUnready := false
	for time.Since(signalled) < time.Minute {
		unready := stand.Webhook.Probe("/readyz") != nil
		if _, err := stand.Webhook.Ask(via, "/validate", review); err != nil {
			break
		}
		sawUnready = sawUnready || unready
		time.Sleep(20 * time.Millisecond)
	}
	assert.GreaterOrEqual(t, time.Since(signalled), delay, "a request failed too early")
	assert.True(t, sawUnready, "it should stop being Ready while it still answers")
	assert.NoError(t, stand.Webhook.Wait())
}

func TestReadyOnlyOnceItsCacheIsFilled(t *testing.T) {
	stopWebhook(t)
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "valkey-webhook"}}
	require.NoError(t, stand.Client.Get(t.Context(), client.ObjectKeyFromObject(role), role))
	rules := role.Rules
	permit := func(rules []rbacv1.PolicyRule) {
		role.Rules = rules
		require.NoError(t, stand.Client.Update(t.Context(), role))
	}
	permit(nil)
	defer permit(rules)

	require.NoError(t, stand.Webhook.Launch())
	require.NoError(t, rig.Until(t.Context(), func() error { return stand.Webhook.Probe("/healthz") }))
	assert.Never(t, func() bool { return stand.Webhook.Probe("/readyz") == nil }, 200*time.Millisecond, 20*time.Millisecond)

	permit(rules)
	require.NoError(t, rig.Until(t.Context(), func() error { return stand.Webhook.Probe("/readyz") }))
	_, err := stand.Webhook.Ask(freshConnections(), "/validate", soundReview(t))
	require.NoError(t, err)
}
