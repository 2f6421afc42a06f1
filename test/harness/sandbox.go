//go:build sandbox

// Package harness drives Valkey clusters in the sandbox and judges them from outside: through the
// servers and the Kubernetes API, sharing no code with the operator.
//
// It must run as root inside the sandbox (bin/sandbox run go test -tags sandbox …), where it reaches
// pod addresses and sees the containers' processes. With E2E_KEEP=1 a failed test keeps its objects.
package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/go-logr/logr"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// Sandbox is the connection to Kubernetes that all tests of a process share.
type Sandbox struct {
	// Client reads and writes uncached. It knows the built-in kinds, ours and cert-manager's.
	Client client.Client
	// Clientset reaches logs and raw paths.
	Clientset kubernetes.Interface
	// Cache follows pods, ValkeyClusters and ValkeyNodes by watch, so that polling them is free.
	Cache cache.Cache
}

// Connect returns the process's connection to the sandbox.
func Connect(t *testing.T) *Sandbox {
	t.Helper()
	sandbox, err := connectOnce()
	require.NoError(t, err, "these tests run inside the sandbox: make up, then bin/sandbox run go test -tags sandbox")
	return sandbox
}

var connectOnce = sync.OnceValues(func() (*Sandbox, error) {
	log.SetLogger(logr.Discard())
	logging.Disable()
	config, err := sandboxConfig()
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, v1alpha1.AddToScheme, certmanagerv1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	sandbox := &Sandbox{}
	bounded := rest.CopyConfig(config)
	bounded.Timeout = 30 * time.Second
	if sandbox.Client, err = client.New(bounded, client.Options{Scheme: scheme}); err != nil {
		return nil, err
	}
	if sandbox.Clientset, err = kubernetes.NewForConfig(bounded); err != nil {
		return nil, err
	}
	if sandbox.Cache, err = cache.New(config, cache.Options{Scheme: scheme, DefaultTransform: cache.TransformStripManagedFields()}); err != nil {
		return nil, err
	}
	return sandbox, sandbox.startCache()
})

// sandboxConfig refuses to run anywhere else, because the faults would hit somebody's real cluster.
func sandboxConfig() (*rest.Config, error) {
	if _, err := os.Stat("/run/netns/node1"); err != nil {
		return nil, fmt.Errorf("not inside the sandbox: %w", err)
	}
	path := os.Getenv("KUBECONFIG")
	if path == "" {
		return nil, errors.New("KUBECONFIG is not set")
	}
	config, err := clientcmd.BuildConfigFromFlags("", path)
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}

func (s *Sandbox) startCache() error {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	for _, kind := range []client.Object{&corev1.Pod{}, &v1alpha1.ValkeyCluster{}, &v1alpha1.ValkeyNode{}} {
		if _, err := s.Cache.GetInformer(ctx, kind); err != nil {
			return err
		}
	}
	stopped := make(chan error, 1)
	go func() {
		stopped <- s.Cache.Start(context.Background())
		cancel()
	}()
	if s.Cache.WaitForCacheSync(ctx) {
		return nil
	}
	select {
	case err := <-stopped:
		return fmt.Errorf("watching the API server: %w", err)
	default:
		return errors.New("watching the API server: no answer")
	}
}

// Run runs a command with stdin as its input, and returns its output and error output together.
func Run(stdin, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*Patience)
	defer cancel()
	command := exec.CommandContext(ctx, name, args...)
	command.Stdin = strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", name, strings.Join(args, " "), err, output)
	}
	return string(output), err
}
