//go:build linux

package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/valkeyoperator/valkey-operator/test/image"
)

const productNamespace = "--namespace=valkey-operator"

// webhookProbe is valid, so only an unreachable webhook refuses it.
const webhookProbe = `{
	"apiVersion": "valkey.gomomento.com/v1alpha1", "kind": "ValkeyImage",
	"metadata": {"generateName": "sandbox-probe-"},
	"spec": {"repository": "valkey/valkey", "tag": "9.1.0", "version": "9.1.0"}
}`

// deploy installs the product as a user would, and restarts the pods whose binary has changed.
func (s sandbox) deploy() error {
	if err := s.enter(); err != nil {
		return err
	}
	manifest, err := os.ReadFile(s.path("deploy/operator.yaml"))
	if err != nil {
		return err
	}
	imageIDs := map[string]string{}
	for _, component := range image.Components {
		reference, _, err := component.NameIn(string(manifest))
		if err != nil {
			return err
		}
		built, err := buildImage(reference, component.Config(), component.Contents(s.path("bin", string(component))))
		if err != nil {
			return err
		}
		if err := built.replace(); err != nil {
			return err
		}
		imageIDs[reference] = built.id
	}

	fmt.Println("==> Applying deploy/crds.json and deploy/operator.yaml")
	if err := kubectl("apply", "--filename="+checkoutMount+"/deploy/crds.json", "--filename="+checkoutMount+"/deploy/operator.yaml"); err != nil {
		return err
	}
	if err := deleteOutdatedPods(imageIDs); err != nil {
		return err
	}
	fmt.Println("==> Waiting for the operator and the webhook")
	// Asked repeatedly, since a Deployment that an earlier build left past its deadline fails at once until it recovers.
	rolledOut := func() error { return kubectl("rollout", "status", "deployment", productNamespace, "--timeout=30s") }
	if err := await("the Deployments", rolledOut); err != nil {
		pods, _ := output("kubectl", "get", "pods", productNamespace) // only to explain the first error
		return fmt.Errorf("%w\n%s", err, pods)
	}
	return await("the webhook to answer", func() error {
		_, err := feed([]byte(webhookProbe), "kubectl", "create", "--dry-run=server", "--filename=-")
		return err
	})
}

// deleteOutdatedPods is needed because a new build keeps its tag, which leaves the Deployments unchanged.
func deleteOutdatedPods(imageIDs map[string]string) error {
	pods, err := output("kubectl", "get", "pods", productNamespace,
		`--output=jsonpath={range .items[*]}{.metadata.name} {.spec.containers[0].image} {.status.containerStatuses[0].imageID}{"\n"}{end}`)
	if err != nil {
		return err
	}
	var outdated []string
	for line := range strings.Lines(pods) {
		// A pod that has yet to start has no image ID.
		if fields := strings.Fields(line); len(fields) == 3 {
			pod, reference, running := fields[0], fields[1], fields[2]
			if wanted, ours := imageIDs[reference]; ours && running != wanted {
				outdated = append(outdated, pod)
			}
		}
	}
	if len(outdated) == 0 {
		return nil
	}
	fmt.Println("==> Restarting", strings.Join(outdated, ", "))
	return kubectl(append([]string{"delete", "pods", productNamespace, "--ignore-not-found", "--timeout=" + patience.String()}, outdated...)...)
}
