// Package rig runs the real webhook program against a real API server on loopback, with the permissions and
// registrations that deploy/operator.yaml ships.
package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/testbed"
)

const (
	// OperatorUsername is the operator's user in the shipped manifests.
	OperatorUsername = "system:serviceaccount:valkey-operator:valkey-operator"
	webhookUsername  = "system:serviceaccount:valkey-operator:valkey-webhook"

	patience = time.Minute
)

// Rig is an API server with the CRDs, and a webhook that is neither started nor registered yet.
type Rig struct {
	// Config, Client and the file Kubeconfig act as an administrator.
	Config     *rest.Config
	Client     client.Client
	Kubeconfig string
	Webhook    *Webhook

	environment *envtest.Environment
	shipped     []*unstructured.Unstructured
	dir         string
}

// Start builds the webhook and starts the API server. Call Stop afterwards.
func Start(ctx context.Context) (*Rig, error) {
	log.SetLogger(logr.Discard())
	dir, err := os.MkdirTemp("", "valkey-admission-")
	if err != nil {
		return nil, err
	}
	r := &Rig{dir: dir, Kubeconfig: filepath.Join(dir, "admin.kubeconfig")}
	if r.Webhook, err = newWebhook(dir); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	var both errgroup.Group
	both.Go(func() error { return build(ctx, r.Webhook.Binary) })
	both.Go(func() error { return r.startAPIServer(ctx) })
	if err := both.Wait(); err != nil {
		return nil, errors.Join(err, r.Stop())
	}
	return r, nil
}

// Stop ends both programs and removes their files.
func (r *Rig) Stop() error {
	r.Webhook.Kill()
	var err error
	if r.Config != nil {
		err = r.environment.Stop()
	}
	return errors.Join(err, os.RemoveAll(r.dir))
}

func build(ctx context.Context, binary string) error {
	command := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "./cmd/webhook")
	command.Dir = testbed.Root()
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("building the webhook: %w\n%s", err, output)
	}
	return nil
}

func (r *Rig) startAPIServer(ctx context.Context) error {
	assets, err := testbed.FindAssets()
	if err != nil {
		return err
	}
	if err := v1alpha1.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	r.environment = &envtest.Environment{
		BinaryAssetsDirectory:    assets,
		UseExistingCluster:       new(false),
		CRDDirectoryPaths:        []string{filepath.Join(testbed.Root(), "deploy", "chart", "definitions")},
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: patience},
		ErrorIfCRDPathMissing:    true,
		ControlPlaneStartTimeout: 2 * patience,
	}
	// Left to itself the API server advertises the address of the default route, and the sandbox has none.
	r.environment.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	if r.Config, err = r.environment.Start(); err != nil {
		return fmt.Errorf("starting the API server: %w", err)
	}
	r.Config.QPS, r.Config.WarningHandlerWithContext = -1, warningRecorder{}
	if r.Client, err = client.New(r.Config, client.Options{}); err != nil {
		return err
	}
	user, err := r.environment.AddUser(envtest.User{Name: webhookUsername}, nil)
	if err != nil {
		return err
	}
	kubeconfig, err := user.KubeConfig()
	if err != nil {
		return err
	}
	manifests, err := os.ReadFile(filepath.Join(testbed.Root(), "deploy", "operator.yaml"))
	if err != nil {
		return err
	}
	if r.shipped, err = Parse(string(manifests)); err != nil {
		return err
	}
	for _, object := range r.shippedOf("Namespace", "ServiceAccount", "ClusterRole", "ClusterRoleBinding") {
		if err := r.Client.Create(ctx, object); err != nil {
			return err
		}
	}
	return errors.Join(os.WriteFile(r.Kubeconfig, r.environment.KubeConfig, 0o600), os.WriteFile(r.Webhook.kubeconfig, kubeconfig, 0o600))
}

func (r *Rig) shippedOf(kinds ...string) []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for _, kind := range kinds {
		for _, object := range r.shipped {
			if object.GetKind() == kind {
				objects = append(objects, object.DeepCopy())
			}
		}
	}
	return objects
}

// As returns a client that has a user's name and every permission.
func (r *Rig) As(username string) (client.Client, error) {
	config := rest.CopyConfig(r.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: username, Groups: []string{"system:masters"}}
	return client.New(config, client.Options{})
}

// Parse reads YAML documents.
func Parse(text string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if object.Object != nil {
			objects = append(objects, object)
		}
	}
}

// Until repeats attempt until it succeeds, and returns its last error if it never does.
func Until(ctx context.Context, attempt func() error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		last = attempt()
		return last == nil, nil
	})
	return errors.Join(err, last)
}

type (
	warningsKey     struct{}
	warningRecorder struct{}
)

// RecordWarnings returns a context whose requests add their warnings to the list.
func RecordWarnings(ctx context.Context, list *[]string) context.Context {
	return context.WithValue(ctx, warningsKey{}, list)
}

func (warningRecorder) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if list, ok := ctx.Value(warningsKey{}).(*[]string); ok {
		*list = append(*list, text)
	}
}
