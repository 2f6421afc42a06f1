package reconcile

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/intent"
	"github.com/valkeyoperator/valkey-operator/internal/live"
	"github.com/valkeyoperator/valkey-operator/internal/menu"
	"github.com/valkeyoperator/valkey-operator/internal/observe"
	"github.com/valkeyoperator/valkey-operator/internal/resources"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// formed reports whether bootstrap is over. The state cannot tell, as Invalid hides it.
func (p *pass) formed() bool {
	return p.cluster.Status.Accepted != nil && p.cluster.Status.TargetSpec == nil
}

// decide runs the admission rules again, and settles what the pass works toward.
func (p *pass) decide(ctx context.Context) error {
	acl := &corev1.ConfigMap{}
	key := client.ObjectKey{Namespace: p.key.Namespace, Name: resources.ACLConfigMapName(p.key.Name)}
	if err := p.getAnywhere(ctx, key, acl); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	input := intent.Input{Cluster: p.cluster, Menu: newMenuSource(ctx, p.client), NamespaceLabels: p.namespace.Labels, Running: map[string]string{}}
	if metav1.IsControlledBy(acl, p.cluster) {
		input.PreviousUsers = engine.UserLines(acl.Data[engine.ACLKey])
	}
	for _, member := range p.members {
		if version := member.Node.Status.Version; version != "" && member.Lifecycle != v1alpha1.LifecycleLeaving {
			input.Running[member.Node.Spec.Image] = version
		}
	}
	p.intent = intent.Decide(input)

	status := &p.cluster.Status
	if !p.formed() && status.TargetSpec == nil {
		status.TargetSpec = p.cluster.Spec.DeepCopy()
	}
	if p.intent.Accepted != nil {
		status.Accepted = p.intent.Accepted
	}
	if !p.formed() && len(p.members) == 0 {
		p.followSpec()
	}
	return nil
}

// followSpec points bootstrap at the current spec, without what the rules hold back.
func (p *pass) followSpec() {
	spec := &p.cluster.Spec
	if p.intent.Accepted != nil {
		spec = &p.intent.Accepted.Spec
	}
	p.cluster.Status.TargetSpec = spec.DeepCopy()
}

// holdChanges keeps a running cluster at the config and shape that it had.
func (p *pass) holdChanges() {
	if !p.formed() {
		return
	}
	accepted, previous := p.intent.Accepted, p.stored.Accepted.DeepCopy()
	accepted.Config, accepted.Spec.ConfigRef, accepted.Spec.Placement = previous.Config, previous.Spec.ConfigRef, previous.Spec.Placement
	accepted.Spec.Shards, accepted.Spec.ReplicasPerShard = previous.Spec.Shards, previous.Spec.ReplicasPerShard
}

// shape returns the spec whose shard and replica counts are in force.
func (p *pass) shape() *v1alpha1.ValkeyClusterSpec {
	return cmp.Or(p.cluster.Status.TargetSpec, &p.intent.Accepted.Spec)
}

func (p *pass) revision() string {
	return menu.Revision(p.intent.Accepted.Config, p.intent.Accepted.Spec.Placement)
}

// placement returns the accepted placement with the default zone spread filled in.
func (p *pass) placement() v1alpha1.Placement {
	placement := *cmp.Or(p.intent.Accepted.Spec.Placement, &v1alpha1.Placement{})
	placement.ZoneSpread = cmp.Or(placement.ZoneSpread, p.DefaultZoneSpread)
	return placement
}

func (p *pass) desired(ctx context.Context) (topology.Desired, error) {
	if !p.formed() && !slices.ContainsFunc(p.members, hasSlots) {
		p.followSpec()
	}
	desired := topology.Desired{
		Shards: int(p.shape().Shards), Replicas: int(p.shape().ReplicasPerShard), Revision: p.revision(), Formed: p.formed(),
	}
	if placement := p.placement(); placement.ZoneSpread == v1alpha1.ZoneSpreadRequired {
		hosts, err := p.cached().Hosts(ctx)
		if err != nil {
			return desired, err
		}
		desired.SpreadOver = hosts.OpenZones(placement, resources.Tolerations(p.intent.Accepted.Config.Pod))
	}
	return desired, nil
}

func hasSlots(member *observe.Member) bool {
	return !member.LastSlots.Empty() || member.Server != nil && !member.Server.View.Peers[member.ID].Slots.Empty()
}

// blueprint returns what the node that create asks for is made from.
func (p *pass) blueprint(create topology.Create) resources.Blueprint {
	accepted := p.intent.Accepted
	blueprint := resources.Blueprint{
		Config: accepted.Config, Placement: p.placement(), TLS: accepted.Spec.TLS != nil, ClusterDomain: p.ClusterDomain,
		Shard: create.Shard, Join: create.Join, Attempt: create.Attempt,
	}
	if create.Like != "" {
		model := p.member(create.Like).Node
		spec, placement := model.Spec, cmp.Or(model.Spec.Placement, &v1alpha1.Placement{})
		blueprint.Config = v1alpha1.ResolvedConfig{
			Image: spec.Image, PullSecrets: spec.PullSecrets, CPU: spec.CPU, Memory: spec.Memory, Pod: spec.Pod, Settings: settingsInForce(model),
		}
		blueprint.Placement.Zones, blueprint.Placement.NodeSelector = placement.Zones, placement.NodeSelector
	} else if settings := p.lastGoodSettings(); settings != nil {
		blueprint.Config.Settings = settings
	}
	return blueprint
}

// lastGoodSettings returns a running sibling's settings if none has taken the wanted ones yet, and nil
// otherwise. A value that the servers refuse live would stop a new one from starting.
func (p *pass) lastGoodSettings() map[string]string {
	wanted, revision := engine.LiveSettings(p.intent.Accepted.Config.Settings), p.revision()
	var lastGood map[string]string
	for _, member := range p.members {
		if member.Revision != revision || member.Lifecycle != v1alpha1.LifecycleActive {
			continue
		}
		lastGood = settingsInForce(member.Node)
		inForce := engine.LiveSettings(lastGood)
		withWanted := maps.Clone(inForce)
		maps.Copy(withWanted, wanted)
		if maps.Equal(inForce, withWanted) {
			return nil
		}
	}
	return lastGood
}

func settingsInForce(node *v1alpha1.ValkeyNode) map[string]string {
	return live.Settings{Started: node.Spec.ValkeySettings, Record: node.Status.Live}.InForce()
}

// member returns the member that a plan names.
func (p *pass) member(name string) *observe.Member {
	i, _ := slices.BinarySearchFunc(p.members, name, func(member *observe.Member, name string) int { return cmp.Compare(member.Name, name) })
	return p.members[i]
}
