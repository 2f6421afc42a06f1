package differential

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/valkey-io/valkey-go"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/certs/certstest"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/testbed"
	"github.com/valkeyoperator/valkey-operator/internal/validation"
)

const hostname = "node.cluster.team.svc.cluster.local"

var passwords = engine.Passwords{Operator: "operator", Replication: "replication"}

func onEachVersion(t *testing.T, test func(t *testing.T, version string)) {
	t.Parallel()
	for _, version := range testbed.ValkeyVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

// objections returns why admission would not let a config and its roles reach a server of this version.
func objections(version string, spec v1alpha1.ValkeyConfigSpec, roles map[string]v1alpha1.ValkeyRoleSpec) validation.Findings {
	spec.ImageRef = "image"
	objects := []runtime.Object{
		&v1alpha1.ValkeyImage{
			ObjectMeta: metav1.ObjectMeta{Name: spec.ImageRef},
			Spec:       v1alpha1.ValkeyImageSpec{Repository: "valkey/valkey", Tag: version, Version: version},
		},
		&v1alpha1.ValkeyConfig{ObjectMeta: metav1.ObjectMeta{Name: "config"}, Spec: spec},
	}
	for name, role := range roles {
		objects = append(objects, &v1alpha1.ValkeyRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: role})
	}
	world := validation.NewSnapshot(objects...)
	var found validation.Findings
	for _, object := range objects[1:] {
		for _, finding := range validation.Validate(world, validation.Request{New: object}) {
			if finding.Severity == validation.Fault || finding.Severity == validation.Conflict {
				found = append(found, finding)
			}
		}
	}
	return found
}

// pod is a server that runs on the files the operator would give it, with TLS so that those settings count too.
type pod struct {
	*testbed.Server
	operator valkey.Client
}

func startPod(t *testing.T, version string, settings map[string]string) pod {
	t.Helper()
	authority := certstest.NewAuthority(t, "differential")
	files := map[string]string{
		engine.ACLKey:  engine.RenderACL(nil, false, passwords).Text,
		engine.AuthKey: engine.RenderAuthInclude(passwords.Replication),
	}
	for name, data := range authority.Issue(t, []string{hostname}).Data() {
		files[name] = string(data)
	}
	server := testbed.StartValkey(t, version, testbed.Valkey{
		Config:   engine.RenderConfig(engine.ServerSettings(settings, engine.Server{TLS: true, Hostname: hostname})),
		Files:    files,
		Relocate: []string{engine.DataDir, engine.ACLDir, engine.AuthDir, engine.TLSDir},
		TLS:      true,
	})
	roots := x509.NewCertPool()
	roots.AddCert(authority.Cert)
	operator, err := valkey.NewClient(valkey.ClientOption{
		InitAddress: []string{server.Addr}, Username: engine.OperatorUser, Password: passwords.Operator,
		TLSConfig:         &tls.Config{RootCAs: roots, ServerName: hostname},
		ForceSingleClient: true, DisableCache: true, DisableRetry: true, PipelineMultiplex: -1,
	})
	require.NoError(t, err, server.Log())
	t.Cleanup(operator.Close)
	return pod{server, operator}
}

// do returns the server's refusal of a command. Any other failure ends the test.
func (p pod) do(t require.TestingT, args ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	err := p.operator.Do(ctx, p.operator.B().Arbitrary(args[0]).Args(args[1:]...).Build()).Error()
	if _, refused := valkey.IsValkeyErr(err); err != nil && !refused {
		require.NoError(t, err, "%q\n%s", args, p.Log())
	}
	return err
}
