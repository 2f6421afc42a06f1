//go:build sandbox

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/valkey-io/valkey-go"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/test/harness"
)

// inForceWithin is how long a change of users or of a leaf certificate may take to reach every node.
const inForceWithin = 5 * time.Second

var appUser = harness.Access{Username: "app", Password: "app-password"}

func TestUsersChangeLive(t *testing.T) {
	f := harness.New(t)
	f.Start(2, 1)
	pods := f.Pods()
	role := &v1alpha1.ValkeyRole{
		ObjectMeta: metav1.ObjectMeta{Name: f.Namespace + "-app"},
		Spec: v1alpha1.ValkeyRoleSpec{Categories: []v1alpha1.CategoryRule{
			{Name: "read", Access: v1alpha1.Allow}, {Name: "write", Access: v1alpha1.Allow},
		}},
	}
	f.CreateObject(role)
	setCommands := func(f *harness.Fixture, commands ...v1alpha1.CommandRule) {
		require.NoError(f.T, f.Patch(role, func() { role.Spec.Commands = commands }))
	}
	anonymous := openConnections(f, "PING")
	admin := f.WithAdmin()

	f.Step("the first binding cuts off anonymous connections", func(t *testing.T, f *harness.Fixture) {
		f.Edit(admin)
		f.Within(inForceWithin, "Ready", f.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue))
		require.NoError(t, everyNodeAnswers(f, harness.Access{}, "NOAUTH", "GET", "key")(), "Ready came first")
		requireClosed(t, anonymous)
	})

	f.Step("a new user is in force before Ready", func(t *testing.T, f *harness.Fixture) {
		began := time.Now()
		f.Edit(func(spec *v1alpha1.ValkeyClusterSpec) {
			spec.ACL = append(spec.ACL, v1alpha1.ACLBinding{
				Username: appUser.Username, PasswordHashes: []string{harness.PasswordHash(appUser.Password)},
				Permissions: []v1alpha1.Permission{{
					RoleRef:  role.Name,
					Keys:     []v1alpha1.KeyPattern{{Pattern: "app:*"}, {Pattern: "key:*", Access: v1alpha1.KeyRead}},
					Channels: []string{"news.*"},
				}},
			})
		})
		f.Within(inForceWithin, "Ready", f.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue))
		t.Logf("in force after %s", time.Since(began))
		require.NoError(t, everyNodeAnswers(f, appUser, "PONG", "PING")(), "Ready came first")
	})

	f.Step("read and write serve cluster clients", func(t *testing.T, f *harness.Fixture) {
		ctx, seed := t.Context(), []string{f.ServiceHost() + ":6379"}
		first, err := valkey.NewClient(valkey.ClientOption{InitAddress: seed, Username: appUser.Username, Password: appUser.Password})
		require.NoError(t, err)
		defer first.Close()
		require.Equal(t, valkey.ClientModeCluster, first.Mode())
		second := redis.NewClusterClient(&redis.ClusterOptions{Addrs: seed, Username: appUser.Username, Password: appUser.Password})
		defer func() { assert.NoError(t, second.Close()) }()
		for i := range 20 {
			key := fmt.Sprint("app:", i)
			require.NoError(t, first.Do(ctx, first.B().Set().Key(key).Value("a").Build()).Error())
			require.NoError(t, second.Append(ctx, key, "b").Err())
			value, err := first.Do(ctx, first.B().Get().Key(key).Build()).ToString()
			require.NoError(t, err)
			require.Equal(t, "ab", value)
		}
		assert.NoError(t, second.Get(ctx, "key:1").Err())
		assert.ErrorContains(t, second.Set(ctx, "key:1", "x", 0).Err(), "NOPERM", "a read-only key")
		assert.ErrorContains(t, second.Get(ctx, "other").Err(), "NOPERM", "outside its keys")
		assert.NoError(t, everyNodeAnswers(f, appUser, "NOPERM", "PUBLISH", "news.1", "x")(), "outside its commands")
	})

	f.Step("a changed role", func(t *testing.T, f *harness.Fixture) {
		began := time.Now()
		setCommands(f, v1alpha1.CommandRule{Name: "publish", Access: v1alpha1.Allow})
		f.Within(inForceWithin, "the role", everyNodeAnswers(f, appUser, "0", "PUBLISH", "news.1", "x"))
		t.Logf("in force after %s", time.Since(began))
		assert.NoError(t, everyNodeAnswers(f, appUser, "NOPERM", "PUBLISH", "sport.1", "x")(), "outside its channels")
	})

	f.Step("a removed user loses its connections", func(t *testing.T, f *harness.Fixture) {
		open := openConnections(f, "AUTH "+appUser.Username+" "+appUser.Password)
		removed := f.Cluster().Spec.ACL[1]
		f.Edit(func(spec *v1alpha1.ValkeyClusterSpec) { spec.ACL = spec.ACL[:1] })
		f.Within(inForceWithin, "Ready", f.Condition(v1alpha1.ConditionReady, metav1.ConditionTrue))
		require.NoError(t, everyNodeAnswers(f, appUser, "WRONGPASS", "PING")(), "Ready came first")
		requireClosed(t, open)
		require.NoError(t, f.SamePods(pods)())

		removed.PasswordHashes = append(removed.PasswordHashes, harness.PasswordHash("next"))
		f.Edit(func(spec *v1alpha1.ValkeyClusterSpec) { spec.ACL = append(spec.ACL, removed) })
		f.Within(inForceWithin, "both passwords", harness.All(
			everyNodeAnswers(f, appUser, "PONG", "PING"),
			everyNodeAnswers(f, harness.Access{Username: appUser.Username, Password: "next"}, "PONG", "PING")))
	})

	f.Step("a role that the servers refuse does not stop repair", func(t *testing.T, f *harness.Fixture) {
		require.NoError(t, f.Patch(role, func() { role.Annotations = map[string]string{v1alpha1.AnnotationAllowCommands: "nosuch"} }))
		setCommands(f, v1alpha1.CommandRule{Name: "nosuch", Access: v1alpha1.Allow})
		f.WaitStalled("+nosuch", "Unknown command")
		replica := f.Layout()[0].Replicas[0]
		f.Kill(replica)
		f.WaitSettled(f.Gone(replica))
		require.NoError(t, everyNodeAnswers(f, appUser, "0", "PUBLISH", "news.1", "x")(), "the previous role stands")
		setCommands(f)
		f.WaitConverged(everyNodeAnswers(f, appUser, "NOPERM", "PUBLISH", "news.1", "x"))
	})

	f.Step("deleting the auth Secret locks nobody out", func(t *testing.T, f *harness.Fixture) {
		var auth corev1.Secret
		require.NoError(t, f.Get(f.Name+"-operator-auth", &auth))
		f.DeleteObject(&auth)
		f.KillOperator()
		replica := f.Layout()[0].Replicas[0]
		f.Kill(replica)
		f.WaitConverged(f.Gone(replica))
		f.RequireStored()
		requireNoPasswordShows(f, &auth)
	})

	f.Step("a manual ACL SETUSER is undone without an API write", func(t *testing.T, f *harness.Fixture) {
		before := f.Nodes()
		pod := f.Pods()[0]
		require.NoError(t, f.Do(pod, "ACL", "SETUSER", "manual", "on", ">manual").Err())
		f.Within(time.Minute, "the audit", func() error {
			users, err := f.Do(pod, "ACL", "USERS").StringSlice()
			if slices.Contains(users, "manual") {
				return fmt.Errorf("%s has the users %v", pod.Name, users)
			}
			return err
		})
		assert.Equal(t, before, f.Nodes())
	})
}

// everyNodeAnswers holds when a command on a new connection gets a reply or error that starts with want.
func everyNodeAnswers(f *harness.Fixture, access harness.Access, want string, command ...any) harness.Check {
	return func() error {
		for _, pod := range f.Pods() {
			connection := f.Dial(harness.Address(pod), access)
			reply, err := connection.Do(context.Background(), command...).Result()
			_ = connection.Close() // nothing is left to flush
			if err != nil {
				reply = err
			}
			if !strings.HasPrefix(fmt.Sprint(reply), want) {
				return fmt.Errorf("%s answers %v with %q, not %s", pod.Name, command, fmt.Sprint(reply), want)
			}
		}
		return nil
	}
}

// openConnections uses bare sockets, since a client library would hide a disconnect by dialing again.
func openConnections(f *harness.Fixture, greeting string) []net.Conn {
	f.T.Helper()
	var connections []net.Conn
	for _, pod := range f.Pods() {
		connection, err := net.DialTimeout("tcp", harness.Address(pod), inForceWithin)
		require.NoError(f.T, err)
		f.T.Cleanup(func() { assert.NoError(f.T, connection.Close()) })
		_, err = io.WriteString(connection, greeting+"\r\n")
		require.NoError(f.T, err)
		reply, err := bufio.NewReader(connection).ReadString('\n')
		require.NoError(f.T, err)
		require.Regexp(f.T, `^\+(OK|PONG)`, reply)
		connections = append(connections, connection)
	}
	return connections
}

func requireClosed(t *testing.T, connections []net.Conn) {
	t.Helper()
	for _, connection := range connections {
		require.NoError(t, connection.SetReadDeadline(time.Now().Add(time.Second)))
		_, err := connection.Read(make([]byte, 1))
		require.ErrorIs(t, err, io.EOF, "the connection to %s", connection.RemoteAddr())
	}
}

func requireNoPasswordShows(f *harness.Fixture, auth *corev1.Secret) {
	f.T.Helper()
	objects, err := f.Kubectl("get", "configmaps,valkeyclusters,valkeynodes,pods,events", "--output=json")
	require.NoError(f.T, err, objects)
	require.Contains(f.T, objects, "valkey.conf")
	serverLogs, err := f.Kubectl("logs", "--selector=app.kubernetes.io/name=valkey", "--tail=-1")
	require.NoError(f.T, err, serverLogs)
	operatorLog, err := f.OperatorLog()
	require.NoError(f.T, err)
	for _, key := range []string{"operator-password", "repl-password"} {
		require.Len(f.T, auth.Data[key], 128)
		for place, text := range map[string]string{"an object": objects, "a server's log": serverLogs, "the operator's log": operatorLog} {
			require.NotEmpty(f.T, text, place)
			assert.False(f.T, strings.Contains(text, string(auth.Data[key])), "%s is in %s", key, place)
		}
	}
}
